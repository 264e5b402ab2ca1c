"""Who is acting when no account is, for the audit log. Account names hold no spaces, so these are nobody's."""

_is_command = False


def act_as_command() -> None:
    """Credit all that this process does to the system user who ran it."""
    global _is_command
    _is_command = True


def default_actor() -> str:
    """Name who is acting: the user who ran this command, or the product itself."""
    import psutil  # which `--help` would otherwise wait for

    return f"{psutil.Process().username()}, by a command" if _is_command else "locpromo itself"
