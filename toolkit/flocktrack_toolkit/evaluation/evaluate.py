"""Running trackers over a dataset, keeping each finished run so that none is made twice."""

import hashlib
import io
import os
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import platformdirs

from flocktrack.fingerprint import fingerprint
from flocktrack.threads import cores
from flocktrack_service.media import footage
from flocktrack_toolkit.choice import Choice
from flocktrack_toolkit.errors import InvalidInput, raise_all
from flocktrack_toolkit.evaluation import protocols
from flocktrack_toolkit.evaluation.datasets import Crowd, Sequence
from flocktrack_toolkit.evaluation.groundtruth import present, read_boxes
from flocktrack_toolkit.evaluation.protocols import CrowdTrial, Protocol, Run, Trial, empty_run, play
from flocktrack_toolkit.evaluation.scores import CrowdOutcome, Outcome
from flocktrack_toolkit.files import stamp
from flocktrack_toolkit.runner import Advance, ignore, run_all

Results = dict[str, list[Outcome | CrowdOutcome]]
"""By tracker, an outcome for each sequence or crowd."""


class _Wanted(NamedTuple):
    choice: Choice
    protocol: Protocol
    seed: int
    file: Path


@dataclass(frozen=True, eq=False)
class _Task:
    sequence: Sequence | Crowd
    wanted: list[_Wanted]


def default_cache() -> Path:
    return platformdirs.user_cache_path("flocktrack") / "runs"


def evaluate(
    sequences: Iterable[Sequence | Crowd],
    choices: Iterable[Choice],
    cache: Path,
    *,
    supervised: bool = False,
    perturbed: int = 0,
    fresh: bool = False,
    jobs: int = 1,
    advance: Advance = ignore,
) -> Results:
    """Sequences that fail are named in one error, after the others have run."""
    plans = [(Protocol.ONE_PASS, 0), *[(Protocol.SUPERVISED, 0)] * supervised]
    plans += [(Protocol.PERTURBED, seed) for seed in range(perturbed)]
    crowd_plans = [(Protocol.ALONE, 0), (Protocol.TOGETHER, 0)]
    trackers = [(choice, choice.fingerprint()) for choice in choices]
    code = fingerprint([Path(protocols.__file__), *Path(footage.__file__).parent.glob("*.py")])
    cache.mkdir(parents=True, exist_ok=True)
    everything, tasks = [], []
    for sequence in sequences:
        targets = sequence.people if isinstance(sequence, Crowd) else [sequence]
        truths = [hashlib.sha256(target.truth.tobytes()).digest() for target in targets]
        given = _digest(code, [stamp(path) for path in sequence.footage.files], truths)
        wanted = [
            _Wanted(choice, *plan, cache / f"{_digest(given, tracker, plan)}.npz")
            for choice, tracker in trackers
            for plan in (crowd_plans if isinstance(sequence, Crowd) else plans)
        ]
        everything.append(_Task(sequence, wanted))
        missing = [one for one in wanted if fresh or not _is_whole(one.file)]
        # With no tracker to run, the pass still checks the number of frames.
        if missing or not wanted:
            tasks.append(_Task(sequence, missing))
        else:
            advance(len(sequence))

    # The largest first, so that no worker is left with one at the end.
    tasks.sort(key=lambda task: -sum(path.stat().st_size for path in task.sequence.footage.files))
    core_to_spare = min(jobs, len(tasks)) < cores()
    ended = run_all(partial(_perform, ahead=core_to_spare), tasks, jobs, advance)
    raise_all([f"{task.sequence.name}: {error}" for task, error in ended if error])

    results: Results = {}
    for task in everything:
        for label, outcome in _outcomes(task).items():
            results.setdefault(label, []).append(outcome)
    return results


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def _load(file: Path) -> Run:
    """Reading all of a zip file's member checks its CRC."""
    with zipfile.ZipFile(file) as archive:
        run: Run = np.load(io.BytesIO(archive.read("run.npy")))
    return run


def _is_whole(file: Path) -> bool:
    try:
        _load(file)
    except (OSError, EOFError, KeyError, zipfile.BadZipFile):
        return False
    return True


def _perform(task: _Task, advance: Advance, ahead: bool) -> None:
    trials = [
        CrowdTrial(one.choice.group, task.sequence, one.protocol)
        if isinstance(task.sequence, Crowd)
        else Trial(one.choice.create(), task.sequence, one.protocol, one.seed)
        for one in task.wanted
    ]
    for one, run in zip(task.wanted, play(task.sequence, trials, advance, ahead), strict=True):
        # A name of this process's own, since two evaluations may share the cache.
        unfinished = one.file.with_suffix(f".{os.getpid()}.npz")
        np.savez(unfinished, run=run)
        unfinished.replace(one.file)


def _outcomes(task: _Task) -> dict[str, Outcome] | dict[str, CrowdOutcome]:
    outcomes: dict[str, Outcome] = {}
    crowds: dict[str, CrowdOutcome] = {}
    for choice, protocol, _, file in task.wanted:
        run = _load(file)
        if isinstance(task.sequence, Crowd):
            crowds.setdefault(choice.label, CrowdOutcome(task.sequence)).runs[protocol] = run
        elif protocol is Protocol.ONE_PASS:
            outcomes[choice.label] = Outcome(task.sequence, run)
        elif protocol is Protocol.SUPERVISED:
            outcomes[choice.label].supervised = run
        else:
            outcomes[choice.label].perturbed.append(run)
    return outcomes or crowds


def result_files(path: Path, sequences: list[Sequence]) -> dict[str, list[Path]]:
    """Files of boxes by tracker, from one file, a folder with a file per sequence, or a folder of those."""
    if not sequences:
        raise InvalidInput(f"{path} cannot be scored on crowds, whose measures need each frame's status")
    if path.is_file():
        if len(sequences) > 1:
            raise InvalidInput(
                f"{path} is one file for {len(sequences)} sequences; give a folder of NAME.txt"
            )
        return {path.stem: [path]}

    def file_in(folder: Path, sequence: Sequence) -> Path:
        name = Path(sequence.name).name
        places = [f"{sequence.name}.txt", f"{name}.txt", f"{name}/{name}_001.txt"]
        return next((folder / place for place in places if (folder / place).exists()), folder / places[0])

    for folders in ([path], sorted(path.iterdir())):
        found = {folder.resolve().name: [file_in(folder, one) for one in sequences] for folder in folders}
        if found := {name: files for name, files in found.items() if any(file.exists() for file in files)}:
            raise_all(
                [f"{file} is missing" for files in found.values() for file in files if not file.exists()]
            )
            return found
    raise InvalidInput(f"{path} holds no boxes for these sequences, such as {sequences[0].name}.txt")


def read_result(file: Path, sequence: Sequence) -> Outcome:
    boxes = read_boxes(file, like=sequence.truth_file)
    if len(boxes) != len(sequence):
        raise InvalidInput(f"{file} has {len(boxes)} rows, but {sequence.truth_file} has {len(sequence)}")
    # VOT's results leave out the first box, which the tracker was given.
    if not present(boxes)[0]:
        boxes[0] = sequence.truth[0]
    run = empty_run(len(sequence))
    run["box"] = boxes
    return Outcome(sequence, run)
