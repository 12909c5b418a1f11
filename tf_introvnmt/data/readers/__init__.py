"""A reader for each kind of file that parallel text comes in."""
