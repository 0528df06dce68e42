"""Where else to look, at a fixed cost a frame. A search only proposes: the judge scores what it turns up."""

import numpy as np

from flocktrack.box import Box
from flocktrack.following import scan
from flocktrack.following.appearance import Appearance
from flocktrack.following.contest import SAME_BOX
from flocktrack.following.follower import Situation
from flocktrack.following.prior import Prior
from flocktrack.following.tuning import EnsembleTuning
from flocktrack.frame import Frame
from flocktrack.member import Arrays

_WRAP = 0xFFFFFF


class Search:
    """With `scans` off, it offers only the place where the target should be."""

    def __init__(self, appearance: Appearance, tuning: EnsembleTuning, scans: bool) -> None:
        self._appearance, self._tuning, self._scans = appearance, tuning, scans
        self._frames, self._tiles = np.zeros((2, 1), np.uint32)
        """Frames so far, and tiles scanned since the target was last learned."""

    def arrays(self) -> Arrays:
        return {"frames": self._frames, "tiles": self._tiles}

    def begin_frame(self) -> None:
        self._frames[0] = (self._frames.item() + 1) & _WRAP

    def call_off(self) -> None:
        self._tiles[0] = 0

    @property
    def scouts(self) -> bool:
        """Whether this is a frame for noting lookalikes."""
        return self._frames.item() % self._tuning.scout_every == 0

    @property
    def double_checks(self) -> bool:
        """Whether this is a frame for searching although the box is on the target, in case it is loose."""
        return self._frames.item() % self._tuning.scout_every == self._tuning.scout_every // 2

    def lookalikes(self, frame: Frame, box: Box) -> list[Box]:
        """What else matches the target: near it, and in each tile of the picture by turns."""
        if not (self._scans and self.scouts):
            return []
        turn, near = divmod(self._frames.item() // self._tuning.scout_every, 2)
        others = (scan.nearby if near else scan.anywhere)(frame, self._appearance, box, turn)
        return [other for other in others if not other.overlap(box)]

    def guesses(self, frame: Frame, prior: Prior, situation: Situation) -> list[Box]:
        """Near the target's last place or course, at other sizes too, and once it is missing, anywhere."""
        if not self._scans:
            return []
        appearance, last, tiles = self._appearance, situation.last, self._tuning.tiles
        around = prior.target.course if situation.unseen % 4 == 2 else last
        boxes = scan.nearby(frame, appearance, around, situation.unseen // 2)
        boxes += scan.resized(frame, appearance, last, prior.target.first, self._frames.item())
        if situation.state.missing:
            scanned = self._tiles.item()
            self._tiles[0] = (scanned + tiles) & _WRAP
            for tile in range(scanned, scanned + tiles):
                boxes += scan.anywhere(frame, appearance, last, tile)[:2]
        return boxes

    def places(self, frame: Frame, best_guesses: list[Box], prior: Prior, situation: Situation) -> list[Box]:
        """For the members to examine: the best guesses, and now and then where the target should be, since a
        scan misses one that has changed."""
        count, usual = (
            self._tuning.examinations,
            situation.last if situation.unseen % 2 else prior.target.course,
        )
        if (situation.unseen % 3 == 2 or not best_guesses) and usual.overlap(prior.tracks[0].box) < SAME_BOX:
            return [usual, *best_guesses[: count - 1]]
        return [scan.sharpened(frame, self._appearance, box) for box in best_guesses[:count]]
