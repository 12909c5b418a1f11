"""The translation model and its files."""
