"""The corpora that a config can name, and their downloads."""
