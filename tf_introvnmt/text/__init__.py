"""What happens to raw text before it becomes pieces: cleaning, and finding its sentences."""
