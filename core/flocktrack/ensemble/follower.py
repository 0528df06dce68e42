"""One frame of an ensemble: predict, select, judge, then learn only if sure, or search if not."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from flocktrack.box import Box
from flocktrack.ensemble.evidence import Prior
from flocktrack.ensemble.kalman import Kalman
from flocktrack.ensemble.panel import Advisor, Panel, Verdict
from flocktrack.ensemble.recovery import Recovery, is_held, is_leap, is_lookalike
from flocktrack.ensemble.scene import Scene
from flocktrack.ensemble.style import Style
from flocktrack.estimate import LOST, Estimate, Status
from flocktrack.frame import Frame
from flocktrack.member import Arrays, Member, Stateful, prefixed

_PROBATION = 15
"""Frames over which the judge forgets that a target was only just found again."""


class Ensemble:
    def __init__(self, members: Mapping[str, Member], advisor: Advisor, style: Style, recovery: bool) -> None:
        self._style = style
        self._scene = Scene()
        self._kalman = Kalman(style)
        self._panel = Panel(members, advisor, style)
        self._recovery = Recovery(self._panel, style, recovery)
        self._doubts = np.zeros(1, np.uint8)
        """Frames in a row on which no box was good enough to follow, up to 255."""
        self._sure = np.zeros(1, np.uint8)
        self._held_for = np.full(1, 255, np.uint8)
        """Frames followed since the target was found again, up to 255."""
        self._trust = np.ones(1)
        self._first = np.zeros(4)

    def arrays(self) -> Arrays:
        arrays: Arrays = {
            "doubts": self._doubts,
            "sure": self._sure,
            "held_for": self._held_for,
            "trust": self._trust,
            "first": self._first,
        }
        parts: dict[str, Stateful] = {
            "scene": self._scene,
            "kalman": self._kalman,
            "panel": self._panel,
            "recovery": self._recovery,
        }
        for name, part in parts.items():
            arrays |= prefixed(name, part)
        return arrays

    def start(self, frame: Frame, box: Box) -> None:
        self._first[:] = box = box.bounded(frame.width, frame.height)
        self._scene.settle(self._scene.survey(frame, self._panel.evidence.scene), share=1.0)
        self._scene.inspect(frame, box, self._panel.evidence.scene)
        self._kalman.reset(box)
        self._panel.start(frame, box)
        self._recovery.anchor(box)

    def step(self, frame: Frame, skipped: int, held: Iterable[Box], explain: bool) -> Estimate:
        style, panel, doubts = self._style, self._panel, int(self._doubts[0])
        camera = self._scene.survey(frame, panel.evidence.scene)
        expected = self._kalman.predict(1 + skipped, camera.shift, (frame.width, frame.height))
        self._scene.inspect(frame, expected, panel.evidence.scene)
        prior = Prior(
            Box(*self._first.tolist()).bounded(frame.width, frame.height),
            expected,
            doubts,
            self._scene.familiarity(camera),
            math.exp(-int(self._held_for[0]) / _PROBATION),
            min(max(self._trust.item(), 0.0), 1.0),
        )

        followed = None
        if doubts <= style.patience:
            opinion = panel.follow(frame, expected, skipped + doubts, bool(self._sure[0]))
            box = self._kalman.smoothed(opinion.box)
            followed = panel.judge(frame, opinion, box, prior, followed=True)
            if is_leap(box, expected):
                held = list(held)
                if is_lookalike(followed, expected) or is_held(box, held):
                    followed = followed._replace(box=expected, presence=0.0, confidence=0.0)
            if camera.cut and followed.presence < style.safe_from:
                # A fair match means nothing in another scene: the target has to be recognised again.
                followed, doubts = None, style.patience + 1
                prior = prior._replace(doubts=doubts)
        presence = followed.presence if followed else 0.0
        self._sure[0] = presence >= style.sure_from
        self._trust[0] = trust = min(presence, prior.trust + style.trust_mends)

        if followed and presence >= style.search_from:
            self._recovery.call_off()
            found = self._recovery.reclaim(frame, prior, held, followed)
        else:
            found = self._recovery.find(frame, prior, list(held), followed)
        if found:
            self._recovery.call_off()
            self._kalman.reset(found.box)
            panel.keep(found)
            self._doubts[0] = self._held_for[0] = 0
            return self._estimate(Status.UNCERTAIN, found, explain)

        if followed and presence >= style.follow_from:
            self._kalman.correct(followed.box)
            panel.keep(followed)
            panel.learn(frame, followed, trusted=trust >= style.trusted_from)
            self._scene.settle(camera)
            self._doubts[0], self._held_for[0] = 0, min(int(self._held_for[0]) + 1, 255)
            if self._sure[0] and not doubts:
                self._recovery.scout(frame, followed)
            if presence >= style.safe_from and not doubts:
                return self._estimate(Status.TRACKING, followed, explain)
        else:
            self._doubts[0] = min(doubts + 1, 255)
        if followed and self._doubts[0] <= style.patience:
            return self._estimate(Status.UNCERTAIN, followed, explain)
        return LOST

    def _estimate(self, status: Status, verdict: Verdict, explain: bool) -> Estimate:
        members = self._panel.reports(verdict.opinion) if explain else ()
        return Estimate(
            status, verdict.box, verdict.confidence, self._panel.names[verdict.opinion.selected], members
        )
