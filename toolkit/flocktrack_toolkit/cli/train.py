"""`flocktrack train`."""

import pkgutil
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Option

import flocktrack
from flocktrack.following.selector import MAX_MEMBERS
from flocktrack.members import BUILT_IN, member_factory
from flocktrack.presets import ENSEMBLES
from flocktrack.threads import cores
from flocktrack_toolkit.cli import terminal
from flocktrack_toolkit.cli.evaluate import Dataset, Jobs
from flocktrack_toolkit.errors import InvalidInput


def train(
    dataset: Dataset,
    output: Annotated[
        Path, Option("--output", "--out", "-o", help="The selector file to write.", show_default=False)
    ],
    members: Annotated[
        str | None,
        Option(
            metavar="NAME,...",
            help="Cheapest first: fot,dcf. One of your own is NAME=module:Class.",
            show_default="the tracker's",
        ),
    ] = None,
    tracker: Annotated[
        str | None,
        Option(
            help="The ensemble that will run it: context, classic or hybrid.", show_default="by the members"
        ),
    ] = None,
    rounds: Annotated[int, Option(min=2, max=20, help="Times to collect labels and fit.")] = 4,
    episodes: Annotated[int, Option(min=1, max=1000, help="Clips from each sequence in a round.")] = 8,
    seed: Annotated[int, Option(min=0, max=2**32 - 1)] = 0,
    jobs: Jobs = None,
) -> None:
    """Train a selector on footage with ground truth."""
    if not find_spec("sklearn"):
        raise InvalidInput(
            "training needs scikit-learn: run `pip install scikit-learn`, or install the train extra"
        )
    from flocktrack_toolkit.cli.compiling import warm_up
    from flocktrack_toolkit.evaluation.datasets import find_sequences
    from flocktrack_toolkit.evaluation.scores import Measure
    from flocktrack_toolkit.files import check_outputs, completing
    from flocktrack_toolkit.training import trainer

    flocktrack.use_one_thread()
    if tracker and tracker not in ENSEMBLES:
        raise InvalidInput(f"--tracker is one of {', '.join(ENSEMBLES)}, not {tracker!r}")
    factories = _factories(members.split(",") if members else list(ENSEMBLES[tracker or "classic"].members))
    tracker = tracker or _suited_to(set(factories))
    sequences = find_sequences(dataset)
    check_outputs([output], [path for sequence in sequences for path in sequence.files])
    warm_up([tracker, *factories.keys() & BUILT_IN.keys()])

    plan = trainer.Plan(ENSEMBLES[tracker], factories, rounds, episodes, seed)
    total = len(sequences) * sum(plan.episodes_in(round) for round in range(rounds))
    with completing(output) as path, terminal.progress("training", total, unit="episodes") as advance:
        trained = trainer.train(sequences, plan, jobs or cores(), advance)
        path.write_text(trained.selector.text + "\n")

    if trained.validation:
        titles = (
            "selection rate",
            "majority class",
            "repeating the last selection",
            "confidence AUROC",
            "mean overlap",
            "tracking frames that miss",
            "labelled frames tracking and right",
        )
        rows = [
            [title, Measure(title).show(value)]
            for title, value in zip(titles, trained.validation, strict=True)
        ]
        terminal.show_table("On episodes of videos left out of the fit", ["measure", "value"], rows)
    else:
        terminal.output.print("One video is too few to cross-validate.")
    terminal.output.print(f"\nWrote {output}. Use it with --tracker {tracker}:selector={output}")


def _factories(entries: list[str]) -> dict[str, Callable[[], flocktrack.Member]]:
    factories = {}
    for name, _, path in (entry.strip().partition("=") for entry in entries):
        if path:
            try:
                flocktrack.register_member(name, pkgutil.resolve_name(path))
            except (ImportError, AttributeError, ValueError) as error:
                raise InvalidInput(f"cannot use the member {name}={path}: {error}") from None
        factories[name] = member_factory(name)
    if len(factories) != len(entries) or not 2 <= len(entries) <= MAX_MEMBERS:
        raise InvalidInput(f"--members names 2 to {MAX_MEMBERS} different members, not {','.join(entries)}")
    return factories


def _suited_to(members: set[str]) -> str:
    return next(
        (name for name, preset in ENSEMBLES.items() if members <= set(preset.members)),
        "hybrid" if "siamese" in members else "classic",
    )
