"""Translators in the Hugging Face format, turned into stages of our own."""
