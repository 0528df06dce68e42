"""An evaluation's figures, as JSON and as tables."""

import itertools
import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

import flocktrack
from flocktrack_toolkit.evaluation import metrics
from flocktrack_toolkit.evaluation.differences import CLEAR_GAP, paired
from flocktrack_toolkit.evaluation.evaluate import Results
from flocktrack_toolkit.evaluation.metrics import Share
from flocktrack_toolkit.evaluation.scores import (
    MEASURES,
    CrowdOutcome,
    Judged,
    Measure,
    Outcome,
    Table,
    pooled,
    score,
    shares,
)

Summary = dict[str, Any]
_MEASURES = {name: measure for group in MEASURES.values() for name, measure in group.items()}
_COUNTED_BY = {"sequences": "success_auc", "people": "alone_right"}
"""What differences are taken over, and the measure by which the tables count those behind and ahead."""


def summarise(results: Results) -> Summary:
    """Every figure and curve, in the shape of the JSON output. An undefined figure is None."""
    sequences = {label: sequence_outcomes(outcomes) for label, outcomes in results.items()}
    crowds = {
        label: {one.crowd.name: one.shares() for one in outcomes if isinstance(one, CrowdOutcome)}
        for label, outcomes in results.items()
    }
    people = {label: [one for crowd in crowds[label].values() for one in crowd.values()] for label in results}
    trackers = {}
    for label in results:
        tracker = trackers[label] = _sequence_summary(sequences[label])
        tracker["overall"] |= _defined(pooled(people[label])) if people[label] else {}
        tracker["crowds"] = {name: _crowd_summary(crowd) for name, crowd in crowds[label].items()}
    return {
        "version": flocktrack.__version__,
        "code": flocktrack.code_fingerprint(),
        "trackers": trackers,
        "differences": [
            *_differences("sequences", {label: list(map(shares, each)) for label, each in sequences.items()}),
            *_differences("people", people),
        ],
    }


def sequence_outcomes(outcomes: list[Outcome | CrowdOutcome]) -> list[Outcome]:
    return [outcome for outcome in outcomes if isinstance(outcome, Outcome)]


def _sequence_summary(outcomes: list[Outcome]) -> Summary:
    if not outcomes:
        return {"overall": {}, "sequences": {}}
    pairs = [(outcome.boxes, outcome.sequence.truth) for outcome in outcomes]
    return {
        "overall": _defined(score(outcomes)),
        "sequences": {outcome.sequence.name: _defined(score([outcome])) for outcome in outcomes},
        "success_curve": np.mean([metrics.success_curve(*pair) for pair in pairs], axis=0).tolist(),
        "precision_curve": np.mean([metrics.precision_curve(*pair) for pair in pairs], axis=0).tolist(),
        "reliability": [bin._asdict() for bin in metrics.reliability(*Judged.pool(outcomes).with_box)],
    }


def _crowd_summary(people: dict[str, dict[str, Share]]) -> Summary:
    each = {id: _defined(pooled([person])) for id, person in people.items()}
    return {**_defined(pooled(list(people.values()))), "people": each}


def _differences(over: str, trackers: dict[str, list[dict[str, Share]]]) -> list[Summary]:
    pairs = itertools.combinations([(label, each) for label, each in trackers.items() if each], 2)
    return [
        {
            "tracker": label,
            "less": other,
            "over": over,
            "count": len(first),
            "measures": {
                name: _defined(paired([one[name] for one in first], [one[name] for one in second])._asdict())
                for name in first[0]
            },
        }
        for (label, first), (other, second) in pairs
    ]


def _defined(figures: Mapping[str, float]) -> dict[str, float | None]:
    return {name: None if math.isnan(value) else value for name, value in figures.items()}


def as_json(summary: Summary) -> str:
    return json.dumps(summary, indent=2, allow_nan=False) + "\n"


def tables(summary: Summary) -> list[Table]:
    """All that the command prints. A table of one sequence or crowd would repeat the overall figures."""
    first = next(iter(summary["trackers"].values()))
    details = {"sequences": sequence_table(summary), "crowds": crowd_table(summary)}
    shown = [table for kind, table in details.items() if len(first[kind]) > 1]
    return [*shown, *overall_tables(summary), *difference_tables(summary)]


def overall_tables(summary: Summary) -> list[Table]:
    """A row per tracker, leaving out the measures and the trackers that have no figures."""
    overall = {label: tracker["overall"] for label, tracker in summary["trackers"].items()}
    tables = []
    for title, measures in MEASURES.items():
        names = [name for name in measures if any(name in figures for figures in overall.values())]
        rows = [
            [label, *(measures[name].show(figures.get(name)) for name in names)]
            for label, figures in overall.items()
            if figures.keys() & names
        ]
        if rows:
            tables.append(Table(title, ["tracker", *(measures[name].title for name in names)], rows))
    return tables


def sequence_table(summary: Summary) -> Table:
    columns = [tracker["sequences"] for tracker in summary["trackers"].values()]
    rows = [[name, *(f"{column[name]['success_auc']:.3f}" for column in columns)] for name in columns[0]]
    return Table("Success AUC by sequence", ["sequence", *summary["trackers"]], rows)


def crowd_table(summary: Summary) -> Table:
    measures = MEASURES["Crowds"]
    rows = [
        [name, label, str(len(crowd["people"])), *(measures[key].show(crowd[key]) for key in measures)]
        for label, tracker in summary["trackers"].items()
        for name, crowd in tracker["crowds"].items()
    ]
    header = ["crowd", "tracker", "people", *(measure.title for measure in measures.values())]
    return Table("By crowd", header, sorted(rows, key=lambda row: row[0]))


def difference_tables(summary: Summary) -> list[Table]:
    tables = []
    for over, counted in _COUNTED_BY.items():
        if pairs := [pair for pair in summary["differences"] if pair["over"] == over]:
            gap = f"{_MEASURES[counted].title} over {CLEAR_GAP:g}"
            titles = [_MEASURES[name].title for name in pairs[0]["measures"]]
            rows = [
                [
                    f"{pair['tracker']} − {pair['less']}",
                    *(_with_error(_MEASURES[name], one) for name, one in pair["measures"].items()),
                    *(str(pair["measures"][counted][side]) for side in ("lower", "higher")),
                ]
                for pair in pairs
            ]
            title = f"Differences ± standard error over {over} ({pairs[0]['count']})"
            tables.append(Table(title, ["trackers", *titles, f"{gap} behind", f"{gap} ahead"], rows))
    return tables


def _with_error(measure: Measure, difference: dict[str, float | None]) -> str:
    signed = measure._replace(format=f"+{measure.format}").show(difference["difference"])
    error = difference["standard_error"]
    return signed if error is None else f"{signed} ± {measure.show(error)}"
