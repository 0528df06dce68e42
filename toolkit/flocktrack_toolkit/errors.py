"""What the toolkit raises."""

from flocktrack_service.errors import REFUSALS, CutShort, InvalidInput

__all__ = ["EXPECTED", "CutShort", "InvalidInput", "raise_all"]

EXPECTED = (*REFUSALS, OSError)
"""What bad input or a failing disk or server raises: a message for the user, not a traceback."""


def raise_all(problems: list[str], most: int = 20) -> None:
    """One error with a line for each problem, so that a user can mend them all at once."""
    if problems:
        more = [f"… and {len(problems) - most} more"] * (len(problems) > most)
        raise InvalidInput("\n".join(problems[:most] + more))
