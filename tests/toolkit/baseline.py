"""Accuracy on the generated scenes. `python -m tests.toolkit.baseline` records today's as the baseline."""

import json
import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import flocktrack
from flocktrack import models
from flocktrack.scenes import READY
from flocktrack_toolkit.evaluation.datasets import Sequence
from flocktrack_toolkit.evaluation.protocols import Trial, play
from flocktrack_toolkit.evaluation.scores import Outcome, score

FILE = Path(__file__).with_name("baseline.json")
SCENES = ("shake", "zoom", "blur", "occlusion", "lighting")
FIGURES = ("success_auc", "long_term_f")
SEEDS = 5
"""Each gives a scene another backdrop, jitter and noise."""


def measure(scene, names):
    """By tracker and by figure, a value for each seed."""
    measured = {name: {figure: [] for figure in FIGURES} for name in names}
    for seed in range(SEEDS):
        sequence = Sequence.generated(scene, replace(READY[scene], seed=READY[scene].seed + 100 * seed))
        runs = play(sequence, [Trial(flocktrack.create(name), sequence) for name in names])
        for name, run in zip(names, runs, strict=True):
            scores = score([Outcome(sequence, run)])
            for figure, values in measured[name].items():
                values.append(round(scores[figure], 3))
    return measured


def record():
    if not models.installed():
        sys.exit("The baseline covers every tracker: run `flocktrack models install` first.")
    flocktrack.use_one_thread()
    before = json.loads(FILE.read_text()) if FILE.exists() else {}
    now = {scene: measure(scene, [one.name for one in flocktrack.trackers()]) for scene in SCENES}
    for scene, trackers in now.items():
        for name, figures in trackers.items():
            old = before.get(scene, {}).get(name, {})
            changes = (
                f"{figure} {np.median(old.get(figure, np.nan)):.3f} -> {np.median(values):.3f}"
                for figure, values in figures.items()
            )
            print(f"{scene:10} {name:8}", *changes, sep="  ")
    # One line for each list of values.
    FILE.write_text(re.sub(r"\n {8}|\n {6}(?=])", " ", json.dumps(now, indent=2)) + "\n")


if __name__ == "__main__":
    record()
