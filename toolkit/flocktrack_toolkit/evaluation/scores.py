"""From runs to named figures, for one sequence and for many."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from flocktrack_toolkit.evaluation import metrics
from flocktrack_toolkit.evaluation.datasets import Crowd, Sequence
from flocktrack_toolkit.evaluation.groundtruth import Boxes, present
from flocktrack_toolkit.evaluation.metrics import Flags, Share, Values, mean
from flocktrack_toolkit.evaluation.protocols import BURN_IN, Protocol, Run, spans

HELD_ABOVE = 0.3
"""The overlap that counts after a perturbed start. The flock paper lowers it from 0.5 for that."""

Figures = dict[str, float]


class Measure(NamedTuple):
    title: str
    format: str = ".3f"

    def show(self, value: float | None) -> str:
        return "–" if value is None or math.isnan(value) else format(value, self.format)


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


MEASURES = {
    "Accuracy": {
        "success_auc": Measure("success AUC"),
        "precision": Measure("precision at 20 px"),
        "long_term_precision": Measure("long-term precision"),
        "long_term_recall": Measure("long-term recall"),
        "long_term_f": Measure("long-term F"),
        "last_correct_frame": Measure("last correct frame", ".0f"),
        "ms_per_frame": Measure("ms per frame", ".2f"),
    },
    "Confidence": {
        "auroc": Measure("AUROC"),
        "auroc_with_box": Measure("AUROC, frames with a box"),
        "calibration_error": Measure("calibration error"),
        "tracking_missed": Measure("tracking frames that miss", ".1%"),
        "visible_tracking": Measure("visible frames tracking", ".1%"),
    },
    "Restarts and poor first boxes": {
        "vot_accuracy": Measure("VOT accuracy"),
        "vot_failures": Measure("VOT failures", ".0f"),
        "perturbed_auc": Measure("perturbed AUC"),
        "perturbed_worst_auc": Measure("worst perturbed AUC"),
        "perturbed_frames_held": Measure("frames held", ".1f"),
    },
    "Crowds": {
        "alone_wrong": Measure("alone: wrong", ".1%"),
        "alone_right": Measure("alone: right", ".1%"),
        "together_wrong": Measure("together: wrong", ".1%"),
        "together_right": Measure("together: right", ".1%"),
    },
}


@dataclass
class Outcome:
    """What one tracker did on one sequence."""

    sequence: Sequence
    one_pass: Run
    supervised: Run | None = None
    perturbed: list[Run] = field(default_factory=list)

    @property
    def boxes(self) -> Boxes:
        return self.one_pass["box"]

    @property
    def overlaps(self) -> Values:
        return metrics.overlaps(self.boxes, self.sequence.truth)


@dataclass
class CrowdOutcome:
    """What one tracker did on one crowd."""

    crowd: Crowd
    runs: dict[Protocol, Run] = field(default_factory=dict)

    def shares(self) -> dict[str, dict[str, Share]]:
        """By person and by measure."""
        shares: dict[str, dict[str, Share]] = {}
        for person, span in zip(self.crowd.people, spans(self.crowd), strict=True):
            own = shares[person.id] = {}
            for protocol, run in self.runs.items():
                judged = Judged.of(run[span], person.truth[person.start :])
                own |= {f"{protocol}_wrong": judged.wrong, f"{protocol}_right": judged.right}
        return shares


class Judged(NamedTuple):
    """The frames of some one-pass runs on which a tracker answered by itself, pooled."""

    confidence: Values
    overlap: Values
    tracking: Flags
    has_box: Flags
    visible: Flags
    seconds: Values

    @classmethod
    def pool(cls, outcomes: list[Outcome]) -> "Judged":
        run = np.concatenate([outcome.one_pass for outcome in outcomes])
        return cls.of(run, np.concatenate([outcome.sequence.truth for outcome in outcomes]))

    @classmethod
    def of(cls, run: Run, truth: Boxes) -> "Judged":
        answered = ~np.isnan(run["seconds"])
        run, truth = run[answered], truth[answered]
        overlap = metrics.overlaps(run["box"], truth)
        return cls(
            run["confidence"], overlap, run["tracking"], present(run["box"]), present(truth), run["seconds"]
        )

    @property
    def with_box(self) -> tuple[Values, Flags]:
        """Confidence and correctness without the lost frames, which are right about themselves for free."""
        return self.confidence[self.has_box], self.overlap[self.has_box] > metrics.CORRECT_ABOVE

    @property
    def wrong(self) -> Share:
        """Of the `tracking` frames, those that are off the target or have none."""
        return Share.of(self.overlap[self.tracking] < metrics.MISSED_BELOW)

    @property
    def right(self) -> Share:
        """Of the frames with a target, those that are `tracking` and on it."""
        return Share.of((self.tracking & (self.overlap > metrics.CORRECT_ABOVE))[self.visible])

    @property
    def sure(self) -> Share:
        """Of the frames with a target, those that are `tracking`."""
        return Share.of(self.tracking[self.visible])

    def figures(self) -> Figures:
        if not len(self.seconds):
            return {}
        return {
            # The median, so that loading kernels on a first frame does not count.
            "ms_per_frame": 1000 * float(np.median(self.seconds)),
            "auroc": metrics.auroc(self.confidence, self.overlap > metrics.CORRECT_ABOVE),
            "auroc_with_box": metrics.auroc(*self.with_box),
            "calibration_error": metrics.calibration_error(*self.with_box),
            "tracking_missed": self.wrong.value,
            "visible_tracking": self.sure.value,
        }


def score(outcomes: list[Outcome]) -> Figures:
    """Means over sequences; but failures add up, and speed and confidence pool the frames."""
    each = [_sequence_figures(outcome) for outcome in outcomes]
    figures = {name: mean([one[name] for one in each]) for name in each[0]}
    if "vot_failures" in figures:
        figures["vot_failures"] = sum(one["vot_failures"] for one in each)
    return figures | Judged.pool(outcomes).figures()


def shares(outcome: Outcome) -> dict[str, Share]:
    """The measures that trackers are compared by, on one sequence."""
    figures, judged = _sequence_figures(outcome), Judged.pool([outcome])
    accuracy = {name: Share(figures[name]) for name in ("success_auc", "long_term_f")}
    return accuracy | {"tracking_missed": judged.wrong, "visible_tracking": judged.sure}


def pooled(each: list[dict[str, Share]]) -> Figures:
    """The figures over all the frames of these people or sequences."""
    return {name: Share(*np.sum([one[name] for one in each], axis=0).tolist()).value for name in each[0]}


def frames_held(run: Run, truth: Boxes) -> int:
    return int((metrics.overlaps(run["box"], truth) > HELD_ABOVE).sum())


def supervised_accuracy(run: Run, truth: Boxes) -> float:
    counted = present(run["box"]) & present(truth) & ~run["failed"]
    for start in np.flatnonzero(run["started"]):
        counted[start : start + BURN_IN] = False
    return mean(metrics.overlaps(run["box"], truth)[counted])


def _sequence_figures(outcome: Outcome) -> Figures:
    boxes, truth = outcome.boxes, outcome.sequence.truth
    figures = {
        "success_auc": metrics.success_auc(boxes, truth),
        "precision": metrics.precision(boxes, truth),
        **{f"long_term_{name}": value for name, value in metrics.long_term(boxes, truth)._asdict().items()},
        "last_correct_frame": metrics.last_correct_frame(boxes, truth),
    }
    if outcome.supervised is not None:
        figures["vot_accuracy"] = supervised_accuracy(outcome.supervised, truth)
        figures["vot_failures"] = int(outcome.supervised["failed"].sum())
    if outcome.perturbed:
        aucs = [metrics.success_auc(run["box"], truth) for run in outcome.perturbed]
        figures["perturbed_auc"], figures["perturbed_worst_auc"] = mean(aucs), min(aucs)
        figures["perturbed_frames_held"] = mean([frames_held(run, truth) for run in outcome.perturbed])
    return figures
