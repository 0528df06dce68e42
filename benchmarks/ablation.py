"""What each part of an ensemble adds, and how often its classifier names the best member.

python -m benchmarks.ablation DATASET... --tracker context|classic|hybrid [--frames N]

Each variant runs the shipped selector with one part changed. A crowd's people count as sequences.
"""

import argparse
from dataclasses import replace

import numpy as np

import flocktrack
from flocktrack import Box, Estimate, Frame, Status
from flocktrack.following.ensemble import Ensemble
from flocktrack.following.follower import Follower
from flocktrack.following.kalman import KalmanTuning
from flocktrack.members import member_factory
from flocktrack.presets import ENSEMBLES, Recipe
from flocktrack.threads import cores
from flocktrack_toolkit.cli.terminal import show_table
from flocktrack_toolkit.evaluation.datasets import find_sequences
from flocktrack_toolkit.evaluation.differences import paired
from flocktrack_toolkit.evaluation.protocols import Protocol, Trial
from flocktrack_toolkit.evaluation.scores import Judged, Outcome, score, shares
from flocktrack_toolkit.runner import run_all
from flocktrack_toolkit.training.collection import Labeller, Labels
from flocktrack_toolkit.training.moments import Moment
from flocktrack_toolkit.training.validation import selection_rates

NO_KALMAN = {"kalman": KalmanTuning(momentum=0.0, jitter_noise=1e5)}
BARE = NO_KALMAN | {"hmm": False}
WHOLE = "as shipped"


def variants(name):
    """Each variant's changes to the tuning, and its rule for choosing a member."""
    if name == "context":
        return {
            WHOLE: ({}, None),
            "at random": (BARE, "random"),
            "most confident": (BARE, "confident"),
            "classifier": (BARE, None),
            "classifier + HMM": (NO_KALMAN, None),
            "oracle": (BARE, "oracle"),
        }
    members = ENSEMBLES[name].tuning.members
    muted = {
        f"{member} has no say in the box": {
            "members": {**members, member: role._replace(centre_weight=1e-6, size_weight=1e-6)}
        }
        for member, role in members.items()
    }
    changes = {
        WHOLE: {},
        "no rival tracks": {"tracks": 1},
        "no search in doubt": {"search_below": 0.0},
        "no periodic scans": {"scout_every": 10**6},
        "no coasting": {"longest_coast": 0},
        **({"no member rests": {"settled_from": 1.0}} if name == "hybrid" else {}),
        **muted,
    }
    return {label: (change, None) for label, change in changes.items()}


class Chooser(Labeller):
    """The shipped selector, with another rule for the choice of member."""

    def __init__(self, selector, rule, labels):
        super().__init__(selector, len(selector.members), labels, np.random.default_rng(0))
        self._rule = rule

    def choose(self, evidence, sightings, followed):
        beliefs = super().choose(evidence, sightings, followed)
        for index, seen in sightings.items() if self._rule else ():
            rules = {
                "random": self._random.random(),
                "confident": seen.confidence,
                "oracle": self._overlap(seen.box),
            }
            beliefs[index] = rules[self._rule]
        return beliefs

    def judge(self, evidence, box, coasting):
        return self._networks.judge(evidence, box, coasting)


class Variant:
    def __init__(self, name, changes, rule):
        self._selector, self.labels = Recipe(name, {}).selector, Labels()
        self.chooser = Chooser(self._selector, rule, self.labels)
        self._tuning, self._searches = ENSEMBLES[name].tuning._replace(**changes), ENSEMBLES[name].searches

    def init(self, frame, box):
        members = {name: member_factory(name)() for name in self._selector.members}
        ensemble = Ensemble(members, self.chooser, self._tuning, self._searches)
        self._follower, box = Follower(ensemble, self._tuning.thresholds), Box.checked(box)
        self._follower.start(Frame(frame), box)
        return Estimate(Status.TRACKING, box, 1.0, None)

    def update(self, frame):
        return self._follower.step(Frame(frame), 0, (), explain=False)


def work(task, advance):
    name, sequence = task
    protocols = [Protocol.ONE_PASS, *[Protocol.SUPERVISED] * sequence.name.startswith("vot2013")]
    trials = {
        label: [Trial(Variant(name, *variant), sequence, protocol) for protocol in protocols]
        for label, variant in variants(name).items()
    }
    every_variant = [trial.tracker for each in trials.values() for trial in each]
    for member in ENSEMBLES[name].members if name == "context" else ():
        trials[f"{member} alone"] = [
            Trial(flocktrack.create(member), sequence, protocol) for protocol in protocols
        ]
    for frame, _, pixels in sequence.footage.read(sequence.start, len(sequence)):
        for variant in every_variant:
            variant.chooser.show(Moment(pixels, sequence.box(frame)))
        for trial in (trial for each in trials.values() for trial in each):
            trial.step(frame, pixels)
    return {label: [trial.run for trial in each] for label, each in trials.items()}, trials[WHOLE][
        0
    ].tracker.labels


def row(label, own, whole):
    judged, supervised = Judged.pool(own), [outcome for outcome in own if outcome.supervised is not None]
    change = paired(*([shares(outcome)["success_auc"] for outcome in each] for each in (own, whole)))
    cells = [
        label,
        f"{score(own)['success_auc']:.3f}",
        f"{change.difference:+.3f} ± {change.standard_error:.3f}",
    ]
    cells += [f"{judged.wrong.value:.1%}", f"{judged.right.value:.1%}", f"{1000 * judged.seconds.mean():.2f}"]
    vot = score(supervised) if supervised else None
    return [*cells, *((f"{vot['vot_accuracy']:.3f}", f"{vot['vot_failures']:.0f}") if vot else ("", ""))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+")
    parser.add_argument("--tracker", default="context", choices=ENSEMBLES)
    parser.add_argument("--frames", type=int, default=10**9, help="use only so many from each start")
    parser.add_argument("--jobs", type=int, default=cores())
    arguments = parser.parse_args()
    flocktrack.use_one_thread()
    selector, outcomes, runs = Recipe(arguments.tracker, {}).selector, {}, []
    sequences = [sequence for dataset in arguments.datasets for sequence in find_sequences(dataset)]
    tasks = [
        (arguments.tracker, replace(one, truth=one.truth[: one.start + arguments.frames]))
        for one in sequences
    ]
    for (_, sequence), (trials, labels) in run_all(work, tasks, arguments.jobs):
        runs.append((selector, labels))
        for label, each in trials.items():
            outcomes.setdefault(label, []).append(Outcome(sequence, *each))
    header = [
        "variant",
        "success AUC",
        "change",
        "wrong",
        "right",
        "ms",
        "VOT2013 accuracy",
        "VOT2013 failures",
    ]
    show_table(
        "Ablation",
        header,
        [row(label, own, outcomes[WHOLE]) for label, own in outcomes.items()],
        markdown=True,
    )
    header = ["classifier", "majority class", "repeating the last selection"]
    show_table("Selection rate", header, [[f"{rate:.1%}" for rate in selection_rates(runs)]], markdown=True)


if __name__ == "__main__":
    main()
