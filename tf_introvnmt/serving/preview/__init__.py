"""`introvnmt serve`: TF Serving's REST routes and a page, for trying a model locally."""
