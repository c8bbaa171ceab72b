"""The two ways in which a drill refuses to go on."""

from collections.abc import Iterator
from contextlib import contextmanager

FAULT_NAME = "DrillFault"
"""The error of a function that a drill makes fail."""

_raised: list[list["NotModelledError"]] = []  # within each `never_swallowed` block


class DrillError(Exception):
    """The assembly cannot be read or deployed, or the drill names something it does not hold.

    Example:
        with pytest.raises(DrillError, match="visibility timeout"), Drill("cdk.out"):
            pass
    """


class NotModelledError(BaseException):
    """The outcome depends on behaviour that drills lack.

    A handler cannot turn it into a pass: if one catches it, it is raised again afterwards.

    Args:
        *args: The message, as for any exception.

    Example:
        with pytest.raises(NotModelledError, match="only Python"):
            drill.function("NodeWorker").invoke({})
    """

    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        for errors in _raised:
            errors.append(self)


@contextmanager
def never_swallowed() -> Iterator[None]:
    """For users' code, in which a bare `except` or a thread may lose a NotModelledError."""
    _raised.append([])
    try:
        yield
    finally:
        if errors := _raised.pop():
            raise errors[0]
