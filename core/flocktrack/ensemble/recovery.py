"""Finding a target again, without taking a lookalike or another object's box."""

from collections.abc import Iterable, Sequence

import numpy as np

from flocktrack.box import Box
from flocktrack.ensemble import search
from flocktrack.ensemble.appearance import FIRST_TURN
from flocktrack.ensemble.evidence import Prior
from flocktrack.ensemble.panel import Panel, Verdict
from flocktrack.ensemble.style import Style
from flocktrack.frame import Frame
from flocktrack.member import Arrays

_SAME_PLACE = 0.3
"""The overlap from which two boxes count as one place."""
_SAME_BOX = 0.7
"""From this one, a second box would be no correction of the first."""
_WORTH_A_SECOND_LOOK = 0.2
_REVISIT_EVERY = 3
"""With room for one place a frame, the turns between looks at where the target was last seen."""
_HEAD_START = 0.2
"""Of a suspect on the shortlist, as the member that ranks them may not be the one that recognised it."""
_CLEARLY = 0.2
"""A difference in likeness that is no accident."""
_RECOGNISED = 0.75
"""The likeness from which a box is a known lookalike. A changed target matches some of them a little."""
_UNMISTAKABLE = 0.8, 0.85
"""The likeness to the first view, and to its colours, that only the target reached in training footage."""
_FADED = 0.5
"""The likeness to the first view under which a followed box may be on something else."""


def is_held(box: Box, held: Iterable[Box]) -> bool:
    return any(box.overlap(other) > _SAME_PLACE for other in held)


def is_leap(box: Box, expected: Box) -> bool:
    return box.overlap(expected) <= _SAME_PLACE


def is_lookalike(verdict: Verdict, expected: Box) -> bool:
    """Away from where the target should be, and no more like it than like something that is known not to
    be it."""
    likeness = verdict.likeness
    return (
        likeness.lookalike > _RECOGNISED and likeness.distinction <= 0.01 and is_leap(verdict.box, expected)
    )


class Recovery:
    """With `searches` off, it looks only where the target was last expected."""

    def __init__(self, panel: Panel, style: Style, searches: bool) -> None:
        self._panel = panel
        self._style = style
        self._searches = searches
        self._suspect = np.zeros(5)
        """The last frame's best candidate, and the chance that it was the target."""
        self._anchor = np.zeros(4)
        self._refused = np.zeros((8, 4))
        """The latest places examined, which give way to new ones."""
        self._impostor = np.zeros(4)
        """Where a known lookalike last stood. A part of it would not be recognised as one."""
        self._searched, self._sweeps = np.zeros((2, 1), np.uint32)
        """Frames searched since the target was last held, and those of them that scanned tiles."""
        self._scouted, self._faded = np.zeros((2, 1), np.uint32)

    def arrays(self) -> Arrays:
        return {
            "suspect": self._suspect,
            "anchor": self._anchor,
            "refused": self._refused,
            "impostor": self._impostor,
            "searched": self._searched,
            "sweeps": self._sweeps,
            "scouted": self._scouted,
            "faded": self._faded,
        }

    def anchor(self, box: Box) -> None:
        """The target is surely here, so a later search comes back to this place and size."""
        self._anchor[:] = box

    def scout(self, frame: Frame, sure: Verdict) -> None:
        """While the target is surely held, now and then note what else resembles it."""
        box, first_likeness = sure.box, sure.likeness.first
        self.anchor(box)
        turn, wait = divmod(int(self._scouted[0]), self._style.scout_every)
        self._scouted += 1
        if wait or not self._searches:
            return
        appearance = self._panel.appearance
        scan = search.nearby if turn % 2 else search.anywhere
        for other in scan(frame, appearance, box, turn // 2):
            # Something more like the first view than the box itself may be the real target.
            if other.overlap(box) < 0.05 and appearance.compare(frame, other).first < first_likeness + 0.05:
                appearance.learn_lookalike(frame, other)

    def reclaim(self, frame: Frame, prior: Prior, held: Iterable[Box], followed: Verdict) -> Verdict | None:
        """The target, if it is nearby and looks as it first did, while the box holds something else or a
        part of it."""
        appearance, own = self._panel.appearance, followed.likeness
        if own.first >= _FADED or not self._searches:
            return None
        self._faded += 1
        turn, wait = divmod(int(self._faded[0]), self._style.scout_every)
        if wait:
            return None
        growth = followed.box.side / prior.first.side
        scale = (1.0, 1.4 * growth, 0.7 * growth)[turn % 3]
        around = Box.around(*followed.box.centre, scale * prior.first.width, scale * prior.first.height)
        box = search.sharpened(frame, appearance, search.nearby(frame, appearance, around, FIRST_TURN)[0])
        other, (pattern, colours) = appearance.compare(frame, box), _UNMISTAKABLE
        if other.first < pattern or other.first_colours < max(colours, own.first_colours):
            return None
        if box.overlap(followed.box) > _SAME_BOX or is_held(box, held):
            return None
        verdict = self._panel.judge(frame, self._panel.examine(frame, box, widely=False), box, prior, False)
        return None if is_lookalike(verdict, followed.box) else verdict

    def call_off(self) -> None:
        if self._searched[0]:
            self._suspect[:] = self._refused[:] = self._impostor[:] = self._searched[:] = self._sweeps[:] = 0

    def find(
        self, frame: Frame, prior: Prior, held: Sequence[Box], followed: Verdict | None
    ) -> Verdict | None:
        """The target, if it turns up on this frame. `followed` is the doubtful box from the last frame on."""
        size, expected = (frame.width, frame.height), prior.expected
        if not followed and self._searched[0] % 2:
            # `expected` moves with the camera, which is right after a pan and misleading after a cut. And it
            # is where the last doubtful frames left it, which is often the wrong place and size.
            expected = Box(*self._anchor.tolist()).bounded(*size)
        prior = prior._replace(expected=expected, rival=followed.presence if followed else 0.0)
        suspect, suspicion = Box(*self._suspect[:4].tolist()).bounded(*size), float(self._suspect[4])
        suspects = [suspect] if self._searches and suspicion > _WORTH_A_SECOND_LOOK else []

        candidates = []
        for place in self._places(frame, expected, suspects, held, followed):
            opinion = self._panel.examine(frame, place, widely=place is expected)
            verdict = self._panel.judge(frame, opinion, opinion.box, prior, followed=False)
            is_followed = followed and verdict.box.overlap(followed.box) > 0.5
            if not (is_followed or is_held(verdict.box, held) or self._is_impostor(verdict, expected)):
                candidates.append(verdict)
        self._searched += 1
        self._suspect[:] = 0
        if not candidates:
            return None

        best = max(candidates, key=lambda verdict: verdict.presence)
        again = suspicion > 0 and best.box.overlap(suspect) > _SAME_PLACE
        # A suspect that stays doubtful is let go, or it would take the search's time for good.
        if not again or best.presence >= self._style.confirmed_from:
            self._suspect[:] = *best.box, best.presence
        confirmed = again and min(best.presence, suspicion) >= self._style.confirmed_from
        return (
            best
            if best.presence >= prior.rival and (confirmed or best.presence >= self._style.found_from)
            else None
        )

    def _places(
        self, frame: Frame, expected: Box, suspects: list[Box], held: Sequence[Box], followed: Verdict | None
    ) -> list[Box]:
        """What this frame's examinations go to: a suspect, then the expected place, then the scans' best."""
        room = max(self._style.examinations - bool(followed), 1)
        wanted = room if followed else max(room, self._style.shortlist)
        places = suspects.copy()
        if not followed and room - len(places) > 1:
            places.append(expected)
        elif not followed and not places and (not self._searches or self._searched[0] % _REVISIT_EVERY == 0):
            return [expected]
        if self._searches and len(places) < wanted:
            # A suspect may be a part of the target, so it keeps no candidate off the list.
            taken = [*places[len(suspects) :], *held, *([followed.box] if followed else [])]
            places += self._proposals(frame, expected, taken, wanted - len(places), everywhere=not followed)

        def promise(place: Box) -> float:
            return self._panel.glance(frame, place).confidence + _HEAD_START * (place in suspects)

        return sorted(places, key=promise, reverse=True)[:room] if len(places) > room else places

    def _is_impostor(self, verdict: Verdict, expected: Box) -> bool:
        likeness = verdict.likeness
        if likeness.lookalike > _RECOGNISED and likeness.distinction < -_CLEARLY / 2:
            self._impostor[:] = verdict.box
        in_impostor = verdict.box.intersection(Box(*self._impostor.tolist())) > 0.6 * verdict.box.side**2
        return is_lookalike(verdict, expected) or (in_impostor and likeness.distinction < _CLEARLY)

    def _proposals(
        self, frame: Frame, expected: Box, taken: list[Box], count: int, everywhere: bool
    ) -> list[Box]:
        appearance, sweep, tiles = self._panel.appearance, int(self._sweeps[0]), self._style.tiles
        boxes = search.nearby(frame, appearance, expected, int(self._searched[0]) // 2)
        for tile in range(sweep * tiles, (sweep + 1) * tiles) if everywhere else ():
            boxes += search.anywhere(frame, appearance, expected, tile)
        self._sweeps += everywhere
        refused = [Box(*row) for row in self._refused.tolist() if min(row[2:]) > 0]

        def promise(box: Box) -> float:
            likeness = appearance.compare(frame, box)
            tried = any(box.overlap(other) > _SAME_PLACE for other in refused)
            match = likeness.distinction + likeness.best + likeness.recent_colours + likeness.contrast
            return match - 0.5 * tried

        chosen: list[Box] = []
        for box in sorted(
            (box.bounded(frame.width, frame.height) for box in boxes), key=promise, reverse=True
        ):
            if len(chosen) < count and all(box.overlap(other) <= _SAME_PLACE for other in taken + chosen):
                chosen.append(search.sharpened(frame, appearance, box))
        self._refused[:] = [*chosen, *self._refused.tolist()][: len(self._refused)]
        return chosen
