"""A run from its config to its export. Begin with run.py, which tells it from top to bottom."""
