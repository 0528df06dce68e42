"""What the toolkit raises."""

from flocktrack import FlocktrackError
from flocktrack_service.errors import REFUSALS

EXPECTED = (*REFUSALS, OSError)
"""What bad input or a failing disk or server raises: a message for the user, not a traceback."""


class InvalidInput(FlocktrackError, ValueError):
    """A file, folder or argument that cannot be used. The message says which, and why."""

    code = "invalid_input"


class CutShort(InvalidInput):
    """Footage that breaks off. The frames before the cut have been read."""


def raise_all(problems: list[str], most: int = 20) -> None:
    """One error with a line for each problem, so that a user can mend them all at once."""
    if problems:
        more = [f"… and {len(problems) - most} more"] * (len(problems) > most)
        raise InvalidInput("\n".join(problems[:most] + more))
