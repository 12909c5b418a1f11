"""The settings of a run: their schema, the table of systems, and reading them from YAML."""
