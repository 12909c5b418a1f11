"""The one exception that callers are expected to handle."""


class UserError(Exception):
    """Something the user can put right. The message names the cause and the remedy."""
