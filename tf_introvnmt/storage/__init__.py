"""What a run, a stage and an export keep on disk, and how earlier formats are read."""
