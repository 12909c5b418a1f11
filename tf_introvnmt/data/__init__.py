"""Text on its way to the model: files, vocabularies and batches."""
