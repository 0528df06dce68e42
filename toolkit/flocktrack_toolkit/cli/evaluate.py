"""`flocktrack evaluate` and `flocktrack flock-tables`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from flocktrack.threads import cores
from flocktrack_toolkit.cli.terminal import TRACKER_HELP, progress, show_table
from flocktrack_toolkit.runner import prepare_process

Dataset = Annotated[Path, Argument(help="A labelled sequence, or a folder of them.", show_default=False)]
Jobs = Annotated[int | None, Option(min=1, help="Sequences to run at once.", show_default="one per core")]


def evaluate(
    dataset: Dataset,
    more_trackers: Annotated[list[str] | None, Argument(hidden=True, metavar="")] = None,
    tracker: Annotated[
        list[str] | None,
        Option(metavar="NAME...", help=f"{TRACKER_HELP} Give one or several.", show_default="auto"),
    ] = None,
    results: Annotated[
        list[Path] | None,
        Option(help="Another tracker's boxes: a folder of SEQUENCE.txt, laid out as the truth is."),
    ] = None,
    supervised: Annotated[bool, Option("--supervised", help="Also run with VOT2013's restarts.")] = False,
    perturbed: Annotated[
        int, Option(min=0, max=1000, help="Also run from this many perturbed first boxes.")
    ] = 0,
    only: Annotated[list[str] | None, Option(help="Only the sequences that match, such as 'tld-*'.")] = None,
    skip: Annotated[list[str] | None, Option(help="Leave out the sequences that match.")] = None,
    json: Annotated[Path | None, Option(help="Write every figure to this file.")] = None,
    html: Annotated[Path | None, Option(help="Write a report with plots and pictures to this file.")] = None,
    jobs: Jobs = None,
    cache: Annotated[
        Path | None, Option(help="Where finished runs are kept.", show_default="your cache folder")
    ] = None,
    fresh: Annotated[bool, Option("--fresh", help="Run again what has been run before.")] = False,
) -> None:
    """Score trackers on footage with ground truth."""
    from flocktrack_toolkit.choice import Choice
    from flocktrack_toolkit.cli.compiling import warm_up
    from flocktrack_toolkit.errors import InvalidInput
    from flocktrack_toolkit.evaluation import evaluate, report, summary
    from flocktrack_toolkit.evaluation.datasets import Sequence, find_labelled
    from flocktrack_toolkit.files import check_outputs, completing, make_folder

    prepare_process()
    jobs = jobs or cores()
    names = [*(tracker or []), *(more_trackers or [])] or ([] if results else ["auto"])
    choices = {choice.label: choice for choice in map(Choice.parse, names)}
    labelled = find_labelled(dataset, only or (), skip or ())
    sequences = [one for one in labelled if isinstance(one, Sequence)]
    inputs = [path for one in labelled for path in one.files]
    others: evaluate.Results = {}
    for path in results or []:
        for label, files in evaluate.result_files(path, sequences).items():
            if label in choices or label in others:
                raise InvalidInput(f"two trackers are named {label}; rename the folder in {path}")
            others[label] = list(map(evaluate.read_result, files, sequences))
            inputs += files
    check_outputs(filter(None, [json, html]), inputs)
    cache = make_folder(cache or evaluate.default_cache(), "choose another folder with --cache")
    # Making a group checks its options, which should not wait for a compile.
    warm_up({choice.group().name for choice in choices.values()})

    with progress("evaluating", sum(map(len, labelled))) as advance:
        outcomes = others | evaluate.evaluate(
            labelled,
            choices.values(),
            cache,
            supervised=supervised,
            perturbed=perturbed,
            fresh=fresh,
            jobs=jobs,
            advance=advance,
        )
    outcomes = {label: outcomes[label] for label in (*choices, *others)}
    figures = summary.summarise(outcomes)
    for table in summary.tables(figures):
        show_table(*table)
    if json:
        with completing(json) as path:
            path.write_text(summary.as_json(figures))
    if html:
        with progress("drawing the report", None), completing(html) as path:
            page = report.as_html(outcomes, figures, dataset.resolve().name, jobs)
            path.write_text(page, encoding="utf-8", errors="replace")


def flock_tables(
    dataset: Dataset,
    jobs: Jobs = None,
    markdown: Annotated[bool, Option("--markdown", help="Print the tables as Markdown.")] = False,
) -> None:
    """Reproduce Tables 2 to 6 of the Flock of Trackers paper on TLD's first six sequences."""
    from flocktrack_toolkit.cli.compiling import warm_up
    from flocktrack_toolkit.evaluation import paper
    from flocktrack_toolkit.evaluation.datasets import find_sequences

    prepare_process()
    sequences = paper.pick(find_sequences(dataset))
    warm_up(["fot"])
    with progress("measuring", sum(map(len, sequences))) as advance:
        tables = paper.tables(sequences, jobs or cores(), advance)
    for table in tables:
        show_table(*table, markdown=markdown)
