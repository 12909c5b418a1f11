"""SavedModels for TF Serving, a client for it, and a local preview."""
