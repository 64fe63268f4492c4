"""The one error that synthesis raises."""


class DeployError(Exception):
    """Something the user can put right. The message says what, and needs no traceback."""
