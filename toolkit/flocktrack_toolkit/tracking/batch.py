"""Many videos from one boxes file, each with a record that lets a later run skip it."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import flocktrack
from flocktrack_service.exports import Format
from flocktrack_service.media.footage import is_remote, open_footage, source_name
from flocktrack_toolkit.errors import InvalidInput, raise_all
from flocktrack_toolkit.files import check_outputs, completing, stamp
from flocktrack_toolkit.runner import Advance
from flocktrack_toolkit.tracking.engines import Local, Remote
from flocktrack_toolkit.tracking.job import Job
from flocktrack_toolkit.tracking.marks import Mark, locate, read_marks
from flocktrack_toolkit.tracking.outputs import Outputs
from flocktrack_toolkit.tracking.run import Summary, run


@dataclass(frozen=True)
class Task:
    job: Job
    engine: Local | Remote
    outputs: Outputs
    record: Path

    @property
    def key(self) -> str:
        """Changes with anything that could change the outputs."""
        job = self.job
        asked = (
            job.edits,
            job.ids,
            job.start,
            job.stop,
            job.backwards,
            job.keyframes.labels,
            self.outputs.options,
        )
        footage = job.footage.name, [stamp(path) for path in job.footage.files], bool(self.outputs.video)
        given = flocktrack.__version__, self.engine.fingerprint, asked, footage
        return hashlib.sha256(ascii(given).encode()).hexdigest()

    def is_done(self) -> bool:
        written = [self.record, *self.outputs.paths(self.job.ids)]
        return all(path.exists() for path in written) and self.key.encode() in self.record.read_bytes()


@dataclass
class Batch:
    tasks: list[Task] = field(default_factory=list)
    unreadable: dict[str, Exception] = field(default_factory=dict)


def plan(
    boxes_file: Path,
    folder: Path,
    engine: Local | Remote,
    *,
    format: Format = Format.CSV,
    annotate: bool = False,
    label: str = "object",
    every: int = 1,
    uncertain: bool = False,
    start: int = 0,
    stop: int | None = None,
    backwards: bool = False,
) -> Batch:
    """Check every row and open every video. A bad row raises; a bad video is only noted."""
    by_name = read_marks(boxes_file)
    if "" in by_name:
        raise InvalidInput(
            f"{boxes_file} has no video column; add one, or name the video on the command line"
        )
    videos: dict[Path, tuple[str, list[Mark]]] = {}
    batch, problems = Batch(), []
    for name, marks in by_name.items():
        if is_remote(name) and not locate(name, boxes_file).exists():
            batch.unreadable[source_name(name)] = InvalidInput("an address is tracked on its own")
        else:
            videos.setdefault(locate(name, boxes_file), (name, []))[1].extend(marks)
    for path, stem in _stems({path: name for path, (name, _) in videos.items()}).items():
        name, marks = videos[path]
        base = f"{folder / stem}"
        outputs = Outputs(Path(base + format.suffix), format, every=every, uncertain=uncertain)
        if annotate:
            outputs = replace(outputs, video=Path(f"{base}.tracked.mp4"))
        try:
            footage = open_footage(path)
            footage.shot(0)
        except (InvalidInput, OSError) as error:
            batch.unreadable[name] = error
            continue
        footage.name = name
        try:
            job = Job(footage, marks, start, stop, backwards, label)
            problems += job.misfits()
            batch.tasks.append(Task(job, engine, outputs, Path(f"{base}.run.json")))
        except InvalidInput as error:
            problems.append(f"{name}: {error}")
    raise_all(problems)
    check_outputs(
        (path for task in batch.tasks for path in (task.record, *task.outputs.check(task.job.ids))),
        [boxes_file, *videos],
    )
    return batch


def _stems(names: dict[Path, str]) -> dict[Path, Path]:
    """Outputs mirror the videos' paths as written, and keep a suffix only where two would share a name."""
    inside = {}
    for path, name in names.items():
        folders = [part for part in Path(name).parent.parts if part not in ("..", Path(name).anchor)]
        inside[path] = Path(*folders, path.name if Path(name).name in ("", "..") else Path(name).name)
    uses = Counter(place.with_suffix("") for place in inside.values())
    return {
        path: place if uses[place.with_suffix("")] > 1 else place.with_suffix("")
        for path, place in inside.items()
    }


def perform(task: Task, advance: Advance) -> Summary:
    key = task.key
    task.record.unlink(missing_ok=True)
    summary = run(task.job, task.engine, task.outputs, advance)
    record = {
        "version": flocktrack.__version__,
        "video": task.job.footage.name,
        "tracker": summary.tracker,
        "frames": summary.frames,
        "review": [item._asdict() for item in summary.review],
        "incidents": [incident._asdict() for incident in summary.incidents],
        "key": key,
    }
    with completing(task.record) as path:
        path.write_text(json.dumps(record, indent=2) + "\n")
    return summary
