"""Which box continues which track. A crossing is matched as a set: no box goes to two tracks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from flocktrack.box import Box
from flocktrack.following.descriptor import Descriptor
from flocktrack.following.evidence import Likeness
from flocktrack.following.selection import Proposal
from flocktrack.following.tracks import Track, is_apart, separation

_SPREAD = 0.4
"""Box sizes: how far a thing usually is from where its track was heading."""
_REACH = 0.9
"""Box sizes: the furthest that it can be."""
_PATTERN_WEIGHT, _BANDS_WEIGHT, _SIZE_WEIGHT = 2.0, 6.0, 2.0
_HEAD_START = 0.7
"""Of a track that has lasted, over a new one on the same thing."""


@dataclass(slots=True, eq=False)
class Candidate:
    box: Box
    seen: Descriptor
    likeness: Likeness
    resemblances: list[list[float]]
    """To each track's own memory, by slot."""
    proposal: Proposal | None = None
    """None for a box that no member has looked at."""
    coasting: bool = False

    @property
    def resembles(self) -> bool:
        """Whether it is like enough to the target to be worth following, or remembering as a lookalike."""
        return self.likeness.best - self.likeness.nearest_bands > -0.1


def _cost(track: Track, candidate: Candidate) -> float:
    """About the negative logarithm of the chance that the two are one thing."""
    pattern, bands = candidate.resemblances[track.slot]
    spread = _SPREAD * (1 + track.missed / 15)
    # Half-way to where its usual velocity would have taken it, since a box starts to slide before it leaves.
    heading = track.box.moved(
        (track.pace_right - track.kalman.right) / 2, (track.pace_down - track.kalman.down) / 2
    )
    return (
        0.5 * (separation(heading, candidate.box) / spread) ** 2
        + _SIZE_WEIGHT * abs(math.log(candidate.box.side / track.box.side))
        + _PATTERN_WEIGHT * (1 - pattern)
        + _BANDS_WEIGHT * bands
        - _HEAD_START * max(track.mean_belief, track.strangeness)
    )


def match(tracks: Sequence[Track], candidates: Sequence[Candidate]) -> dict[Candidate, Track]:
    """The track that each box continues, the likeliest pairs first.

    The leading track forks: of the boxes that members found around it, it is offered all that no established
    track has the better claim to, and the judge chooses.
    """
    lead = tracks[0]
    around = [
        one
        for one in candidates
        if one.proposal and (one.proposal.look.place is lead.box or not is_apart(one.box, lead.box))
    ]
    pairs = [(_cost(lead, candidate), lead, candidate) for candidate in around]
    pairs += [
        (_cost(track, candidate), track, candidate)
        for track in tracks[1:]
        for candidate in candidates
        if separation(track.box, candidate.box) < _REACH and (track.is_established or candidate not in around)
    ]
    matches: dict[Candidate, Track] = {}
    for _, track, candidate in sorted(pairs, key=lambda pair: pair[0]):
        if candidate not in matches and track not in matches.values():
            matches[candidate] = track
    return dict.fromkeys(around, lead) | matches
