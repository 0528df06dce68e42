"""Accuracy and time of flocktrack's trackers beside OpenCV's: one run, one thread, decoding excluded.

python -m benchmarks.trackers DATASET... [--tracker NAME...] [--frames N] [--plot FILE.svg]
"""

import argparse
from dataclasses import replace
from statistics import geometric_mean

import numpy as np

import flocktrack
from benchmarks.peers import PEERS, Peer
from flocktrack_toolkit.choice import Choice
from flocktrack_toolkit.cli.terminal import show_table
from flocktrack_toolkit.evaluation.datasets import find_sequences
from flocktrack_toolkit.evaluation.differences import paired
from flocktrack_toolkit.evaluation.protocols import Trial
from flocktrack_toolkit.evaluation.scores import Outcome, score, shares

RIVALS = {"fot": "MedianFlow", "context": "Boosting", "classic": "CSRT", "hybrid": "TrackerNano"}
LONG_TERM = ("tld-pedestrian2", "tld-pedestrian3", "tld-car")


def measure(sequences, names, most_frames):
    """Each tracker's outcomes, and each sequence's picture height."""
    outcomes, heights = {name: [] for name in names}, []
    for sequence in sequences:
        frames = [shot.pixels for shot in sequence.footage.read(0, most_frames)]
        sequence = replace(sequence, truth=sequence.truth[: len(frames)])
        heights.append(len(frames[0]))
        for name in names:
            trial = Trial(Peer(name) if name in PEERS else Choice.parse(name).create(), sequence)
            for index, frame in enumerate(frames):
                trial.step(index, frame)
            outcomes[name].append(Outcome(sequence, trial.run))
    return outcomes, np.array(heights)


def milliseconds(outcomes, chosen=None):
    """The geometric mean, over sequences, of the mean time of a frame."""
    means = np.array([1000 * np.nanmean(outcome.one_pass["seconds"]) for outcome in outcomes])
    means = means if chosen is None else means[chosen]
    return geometric_mean(means) if len(means) else np.nan


def row(name, outcomes, heights):
    own, figures = outcomes[name], score(outcomes[name])
    at_720p = [
        outcome.one_pass["seconds"] for outcome, height in zip(own, heights, strict=True) if height == 720
    ]
    long_term = [outcome for outcome in own if outcome.sequence.name in LONG_TERM]
    rival = RIVALS.get(name)
    return [
        name,
        f"{figures['success_auc']:.3f}",
        *(lead(own, outcomes[rival]) if rival in outcomes else ("", "")),
        f"{milliseconds(own):.3f}",
        f"{milliseconds(outcomes[rival]) / milliseconds(own):.2f}× {rival}" if rival in outcomes else "",
        f"{milliseconds(own, heights == 1080):.3f}",
        f"{1000 * np.nanpercentile(np.concatenate(at_720p), 99):.1f}" if at_720p else "",
        f"{score(long_term)['long_term_f']:.3f}" if long_term else "",
        *(f"{figures[key]:.3f}" for key in ("auroc", "auroc_with_box", "calibration_error")),
        *(f"{figures[key]:.2%}" for key in ("tracking_missed", "visible_tracking")),
    ]


def show(title, outcomes, heights):
    header = ["tracker", "AUC", "lead", "over 0.1 behind", "ms", "speed", "ms at 1080p", "p99 ms at 720p"]
    header += ["long-term F", "AUROC", "AUROC with a box", "calibration error"]
    header += ["tracking but missed", "visible and tracking"]
    show_table(title, header, [row(name, outcomes, heights) for name in outcomes], markdown=True)


def lead(own, other):
    """In success AUC, with its standard error; and the sequences on which it is clearly behind."""
    gap = paired(*([shares(outcome)["success_auc"] for outcome in each] for each in (own, other)))
    return f"{gap.difference:+.3f} ± {gap.standard_error:.3f}", str(gap.lower)


def plot(points, path):
    """`points` maps names to (milliseconds, success AUC)."""
    import matplotlib.pyplot as plt

    plt.rcParams["svg.fonttype"] = "none"
    figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
    for name, point in points.items():
        if ":" not in name:
            axes.scatter(
                *point, color="#777" if name in PEERS else "#0a7", marker="s" if name in PEERS else "o"
            )
            axes.annotate(name, point, xytext=(6, -3), textcoords="offset points", fontsize=9)
    axes.set(xscale="log", xlabel="milliseconds per frame (squares are OpenCV's)", ylabel="success AUC")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.12)
    axes.grid(alpha=0.3)
    figure.savefig(path, metadata={"Date": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+")
    own = [info.name for info in flocktrack.trackers() if info.available]
    parser.add_argument("--tracker", nargs="+", default=[*own, "fot:predictors=", *PEERS])
    parser.add_argument("--frames", type=int, help="use only the first frames of each sequence")
    parser.add_argument("--plot")
    arguments = parser.parse_args()
    flocktrack.use_one_thread()
    flocktrack.warm_up()
    results = [
        measure(find_sequences(one), arguments.tracker, arguments.frames) for one in arguments.datasets
    ]
    for dataset, result in zip(arguments.datasets, results, strict=True):
        show(dataset, *result)
    if len(results) > 1:
        pooled = {
            name: [one for outcomes, _ in results for one in outcomes[name]] for name in arguments.tracker
        }
        show("All", pooled, np.concatenate([heights for _, heights in results]))
    if arguments.plot:
        points = {
            name: (milliseconds(each), score(each)["success_auc"]) for name, each in results[0][0].items()
        }
        plot(points, arguments.plot)


if __name__ == "__main__":
    main()
