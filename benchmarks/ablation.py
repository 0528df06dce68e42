"""What each part of an ensemble adds, and how often its classifier names the best member.

python -m benchmarks.ablation DATASET --tracker context|classic|hybrid
"""

import argparse

import numpy as np

import flocktrack
from flocktrack import Box, Estimate, Frame, Status
from flocktrack.ensemble.follower import Ensemble
from flocktrack.ensemble.options import RecoveryOptions
from flocktrack.members import member_factory
from flocktrack.presets import ENSEMBLES, Recipe
from flocktrack.threads import cores
from flocktrack_toolkit.cli.terminal import show_table
from flocktrack_toolkit.evaluation.datasets import find_sequences
from flocktrack_toolkit.evaluation.protocols import Protocol, Trial
from flocktrack_toolkit.evaluation.scores import Outcome, score
from flocktrack_toolkit.runner import run_all
from flocktrack_toolkit.training.collection import Lessons, Teacher
from flocktrack_toolkit.training.fitting import selection_hits

NO_KALMAN = {"momentum": 0.0, "jitter_noise": 1e9, "size_gain": 1.0}
BARE = NO_KALMAN | {"hmm": False}
WHOLE = "all of it"


def variants(name):
    """Each variant's changes to the style, how it chooses, and whether it searches."""
    if name != "context":
        every_frame = {"longest_rest": 0}
        return {
            WHOLE: ({}, None, True),
            "every member on every frame": (every_frame, None, True),
            "no blending": ({"blend": 0.0}, None, True),
            "no recovery": ({}, None, False),
        }
    return {
        "at random": (BARE, "random", False),
        "most confident": (BARE, "confident", False),
        "classifier": (BARE, None, False),
        "classifier + HMM": (NO_KALMAN, None, False),
        WHOLE: ({}, None, False),
        "oracle": (BARE, "oracle", False),
    }


class Chooser(Teacher):
    """The shipped selector, with another rule for the choice of member."""

    def __init__(self, selector, rule, lessons):
        super().__init__(selector, len(selector.members), lessons)
        self._rule, self._random = rule, np.random.default_rng(0)

    def choose(self, evidence, sightings, followed):
        beliefs = super().choose(evidence, sightings, followed)
        for index, (box, confidence, _) in sightings.items():
            rules = {"random": self._random.random(), "confident": confidence, "oracle": self._overlap(box)}
            beliefs[index] = rules.get(self._rule, beliefs[index])
        return beliefs


class Variant:
    def __init__(self, name, changes, rule, recovery):
        self.selector, self.lessons = Recipe(name, {}).selector, Lessons()
        self.advisor = Chooser(self.selector, rule, self.lessons)
        self._style = ENSEMBLES[name].style._replace(**changes)
        self._recovery = recovery and ENSEMBLES[name].options is RecoveryOptions

    def init(self, frame, box):
        members = {name: member_factory(name)() for name in self.selector.members}
        self._ensemble = Ensemble(members, self.advisor, self._style, self._recovery)
        box = Box.checked(box)
        self._ensemble.start(Frame(frame), box)
        return Estimate(Status.TRACKING, box, 1.0, None)

    def update(self, frame):
        return self._ensemble.step(Frame(frame), 0, (), explain=False)


def work(task, advance):
    name, sequence = task
    protocols = [Protocol.ONE_PASS, *[Protocol.SUPERVISED] * sequence.name.startswith("vot2013")]
    trials = {
        member: [Trial(flocktrack.create(member), sequence, protocol) for protocol in protocols]
        for member in ENSEMBLES[name].members
    } | {
        label: [Trial(Variant(name, *variant), sequence, protocol) for protocol in protocols]
        for label, variant in variants(name).items()
    }
    for frame, _, pixels in sequence.shots():
        for trial in (trial for each in trials.values() for trial in each):
            if isinstance(trial.tracker, Variant):
                trial.tracker.advisor.truth = sequence.box(frame)
            trial.step(frame, pixels)
    runs = {label: [trial.run for trial in each] for label, each in trials.items()}
    return runs, trials[WHOLE][0].tracker.lessons.examples["chooser"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--tracker", default="context", choices=ENSEMBLES)
    parser.add_argument("--jobs", type=int, default=cores())
    arguments = parser.parse_args()
    flocktrack.use_one_thread()
    outcomes, examples = {}, []
    tasks = [(arguments.tracker, sequence) for sequence in find_sequences(arguments.dataset)]
    for (_, sequence), (runs, choices) in run_all(work, tasks, arguments.jobs):
        examples += choices
        for label, each in runs.items():
            outcomes.setdefault(label, []).append(Outcome(sequence, *each))
    rows = []
    for label, own in outcomes.items():
        supervised = [outcome for outcome in own if outcome.supervised is not None]
        vot = score(supervised) if supervised else {"vot_accuracy": np.nan, "vot_failures": np.nan}
        rows.append(
            [
                label,
                f"{score(own)['success_auc']:.3f}",
                f"{vot['vot_accuracy']:.3f}",
                f"{vot['vot_failures']:.0f}",
            ]
        )
    show_table(
        "Ablation", ["variant", "success AUC", "VOT2013 accuracy", "VOT2013 failures"], rows, markdown=True
    )

    selector = Recipe(arguments.tracker, {}).selector
    commonest = int(np.bincount([example.label for example in examples]).argmax())
    rates = selection_hits(selector.chooser, examples, commonest).mean(axis=0)
    header = ["classifier", "majority class", "repeating the last selection"]
    show_table("Selection rate", header, [[f"{rate:.1%}" for rate in rates]], markdown=True)


if __name__ == "__main__":
    main()
