"""Users' names, as spreadsheets and numbered formats can hold them."""

import itertools
import re
from collections.abc import Sequence

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_PLAIN_NUMBER = re.compile(r"0|[1-9][0-9]{0,8}")
_NOT_TEXT_IN_A_SPREADSHEET = re.compile(
    rf"""[\s=+\-@'\#].* | true | false | (?=.*\d) ([\d\s.,:/%$€£()+\-e] | [ap]m | {_MONTH})++""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
"""Formulas, and what would be read as a number, date, time or truth value."""


def as_cell(text: str) -> str:
    """Behind an apostrophe, if a spreadsheet would run this text or turn it into something else."""
    altered = _NOT_TEXT_IN_A_SPREADSHEET.fullmatch(text) and not _PLAIN_NUMBER.fullmatch(text)
    return f"'{text}" if altered else text


def from_cell(cell: str) -> str:
    """Undoes `as_cell`."""
    return cell[1:] if as_cell(cell[1:]) == cell else cell


def id_number(id: str) -> int | None:
    """The number from 1 that an id spells, if any. "07" spells none, since "7" may be another object."""
    return int(id) or None if _PLAIN_NUMBER.fullmatch(id) else None


def mot_numbers(ids: Sequence[str]) -> dict[str, int]:
    """MOTChallenge has only numeric ids. An id that is a number from 1 keeps it; others take free ones."""
    kept = {id: number for id in ids if (number := id_number(id))}
    free = (number for number in itertools.count(1) if str(number) not in kept)
    return {id: kept.get(id) or next(free) for id in ids}
