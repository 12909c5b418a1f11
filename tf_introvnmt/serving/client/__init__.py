"""A client for TF Serving, over REST and gRPC."""
