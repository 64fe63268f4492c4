"""Where spiders run and their data is kept: on this machine, or on a deployed stack."""

from os import PathLike, fspath

from trotline.backends.base import DEFAULT_DATA, Backend


def backend_for(data: str | PathLike[str] = DEFAULT_DATA, stack: str | None = None) -> Backend:
    """Return the stack of that name, or else the local store in the folder `data`.

    Neither is opened until it is used.
    """
    if stack is not None:
        from trotline.backends.stack import StackBackend  # which imports boto3

        return StackBackend(stack)
    from trotline.backends.local import LocalBackend

    return LocalBackend(fspath(data))
