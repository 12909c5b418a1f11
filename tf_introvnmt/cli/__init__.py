"""The `introvnmt` command: one thin module a subcommand."""
