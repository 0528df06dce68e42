"""Collect, fit, and go round again with the new selectors in the loop."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flocktrack import Member, Selector
from flocktrack.presets import EnsemblePreset
from flocktrack_toolkit.evaluation.datasets import Sequence
from flocktrack_toolkit.runner import Advance, ignore, run_all
from flocktrack_toolkit.training.collection import Assignment, Labels, collect
from flocktrack_toolkit.training.fitting import fit_selector
from flocktrack_toolkit.training.validation import Validation, validate

FOLDS = 3


@dataclass(frozen=True)
class Plan:
    preset: EnsemblePreset
    members: Mapping[str, Callable[[], Member]]
    rounds: int = 4
    episodes: int = 8
    """For each sequence in each of the last two rounds. Those before get the loop started, with fewer."""
    seed: int = 0

    def episodes_in(self, round: int) -> int:
        return self.episodes if round >= max(self.rounds - 2, 1) else 1 + (round > 0 and self.episodes > 1)


class Trained(NamedTuple):
    selector: Selector
    validation: Validation | None
    """None with a single video."""
    unseen: list[Selector]
    """For each sequence, a selector that was fitted without its video."""


def folds_of(sequences: list[Sequence]) -> list[int]:
    """By video, since the frames and people of one are too alike to split. Crowds go to different folds."""
    videos = [video for video, _ in Counter(sequence.video for sequence in sequences).most_common()]
    return [videos.index(sequence.video) % FOLDS for sequence in sequences]


def train(sequences: list[Sequence], plan: Plan, jobs: int = 1, advance: Advance = ignore) -> Trained:
    """`advance` counts episodes. The result depends on the seed, not on `jobs`.

    Each sequence is run by a selector that has not seen it. The judge reads its own earlier answers, and so
    has to learn what they are worth on new footage.
    """
    members, folds = tuple(plan.members), folds_of(sequences)
    unseen: list[Selector] = []
    kept: list[list[Labels]] = []
    for round in range(plan.rounds):
        labels = run_round(sequences, plan, unseen, round, jobs, advance)
        runs = list(zip(unseen, labels, strict=False))
        # The first round is steered by the truth, and the second by selectors that knew nothing else.
        kept = [*kept, labels] if round > 2 else [labels]
        unseen = fit_folds(members, kept, folds, plan.seed, steered=not round)
    selector = fit_selector(members, [one for labels in kept for one in labels], plan.seed)
    return Trained(selector, validate(runs) if any(folds) and runs else None, unseen)


def fit_folds(
    members: tuple[str, ...], rounds: list[list[Labels]], folds: list[int], seed: int, steered: bool = False
) -> list[Selector]:
    selectors = {}
    for fold in set(folds):
        known = [
            one
            for labels in rounds
            for one, own in zip(labels, folds, strict=True)
            if own != fold or not any(folds)
        ]
        selectors[fold] = fit_selector(members, known, seed, steered)
    return [selectors[fold] for fold in folds]


def run_round(
    sequences: list[Sequence], plan: Plan, selectors: list[Selector], round: int, jobs: int, advance: Advance
) -> list[Labels]:
    random = np.random.default_rng((plan.seed, round))
    assignments = [
        Assignment(
            sequence,
            [other for other in sequences if other.video == sequence.video and other is not sequence],
            [sequences[other] for other in random.integers(len(sequences), size=plan.episodes_in(round))],
            plan.members,
            plan.preset.tuning,
            plan.preset.searches,
            selectors[index] if selectors else None,
            (plan.seed, round, index),
        )
        for index, sequence in enumerate(sequences)
    ]
    done = {}
    for assignment, labels in run_all(collect, assignments, jobs, advance):
        if isinstance(labels, Exception):
            raise labels
        done[assignment] = labels
    return [done[assignment] for assignment in assignments]
