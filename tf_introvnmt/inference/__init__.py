"""The inference graph, raw text in and out, and `Translator`, which runs it from Python."""
