"""Collect, fit, and go round again with the new selector in the loop."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flocktrack import Member, Selector
from flocktrack.ensemble.options import RecoveryOptions
from flocktrack.presets import EnsemblePreset
from flocktrack_toolkit.evaluation.datasets import Sequence
from flocktrack_toolkit.runner import Advance, ignore, run_all
from flocktrack_toolkit.training.collection import Assignment, Lessons, collect
from flocktrack_toolkit.training.fitting import Validation, cross_validate, fit_selector


@dataclass(frozen=True)
class Course:
    preset: EnsemblePreset
    members: Mapping[str, Callable[[], Member]]
    rounds: int = 3
    episodes: int = 8
    """For each sequence in each round. The first round, which only gets the loop started, has one."""
    seed: int = 0

    def episodes_in(self, round: int) -> int:
        return self.episodes if round or self.rounds == 1 else 1


class Trained(NamedTuple):
    selector: Selector
    validation: Validation | None
    """None with a single sequence."""


def train(sequences: list[Sequence], course: Course, jobs: int = 1, advance: Advance = ignore) -> Trained:
    """`advance` counts episodes. The result depends on the seed, not on `jobs`."""
    selector = None
    by_sequence: list[list[Lessons]] = [[] for _ in sequences]
    for round in range(course.rounds):
        lessons = run_round(sequences, course, selector, round, jobs, advance)
        for kept, lesson in zip(by_sequence, lessons, strict=True):
            # The first round was steered by the truth, so its evidence gives the answers away.
            kept[:] = [*kept, lesson] if round > 1 else [lesson]
        selector = fit_selector(
            tuple(course.members), [one for kept in by_sequence for one in kept], course.seed
        )
    assert selector is not None
    validation = cross_validate(len(course.members), by_sequence, course.seed) if len(sequences) > 1 else None
    return Trained(selector, validation)


def run_round(
    sequences: list[Sequence],
    course: Course,
    selector: Selector | None,
    round: int,
    jobs: int,
    advance: Advance,
) -> list[Lessons]:
    random = np.random.default_rng((course.seed, round))
    assignments = [
        Assignment(
            sequence,
            [sequences[other] for other in random.integers(len(sequences), size=course.episodes_in(round))],
            course.members,
            course.preset.style,
            course.preset.options is RecoveryOptions,
            selector,
            (course.seed, round, index),
        )
        for index, sequence in enumerate(sequences)
    ]
    done = {}
    for assignment, lessons in run_all(collect, assignments, jobs, advance):
        if isinstance(lessons, Exception):
            raise lessons
        done[assignment] = lessons
    return [done[assignment] for assignment in assignments]
