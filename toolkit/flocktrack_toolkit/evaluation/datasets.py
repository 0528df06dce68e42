"""Finding the labelled sequences in a folder."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

import numpy as np
from natsort import natsorted
from numpy.typing import NDArray

from flocktrack import Box
from flocktrack.scenes import Scene
from flocktrack_service.media.footage import (
    IMAGE_SUFFIXES,
    VIDEO_SUFFIXES,
    Footage,
    Generated,
    Images,
    Shots,
    Video,
    files_in,
)
from flocktrack_toolkit.errors import InvalidInput, raise_all
from flocktrack_toolkit.evaluation import mot
from flocktrack_toolkit.evaluation.groundtruth import (
    ABSENT_WHEN,
    TRUTH_FILES,
    Boxes,
    as_boxes,
    present,
    read_truth,
)

AFTER_LEAVING = 30
"""Frames that a person is still followed after their last label, to see whether a stranger is taken."""
_IMAGE_FOLDERS = ("img", "img1", "color", "images", "frames", ".")


@dataclass(frozen=True, eq=False)
class Sequence:
    """Footage with one labelled target."""

    name: str
    footage: Footage
    truth: Boxes
    truth_file: Path = Path("groundtruth.txt")
    video: str = ""
    """Names the footage, which several sequences may share. The sequence's own name by default."""
    visibility: NDArray[np.float64] | None = None
    """For each frame, the share of the target that shows, or NaN. None where no frame says."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "video", self.video or self.name)

    @classmethod
    def generated(cls, name: str, scene: Scene) -> "Sequence":
        return cls(name, Generated(name, scene), as_boxes(scene.truths()))

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def start(self) -> int:
        """The first frame with a box."""
        return int(present(self.truth).argmax())

    @property
    def files(self) -> list[Path]:
        """All that it is read from."""
        return [*self.footage.files, self.truth_file, *map(self.truth_file.with_name, ABSENT_WHEN)]

    def box(self, frame: int) -> Box | None:
        return Box(*self.truth[frame].tolist()) if present(self.truth[frame : frame + 1])[0] else None

    def shots(self, ahead: bool = False) -> Shots:
        """Every frame. Raises at the end if there are more or fewer than rows of truth."""
        count = 0
        for shot in self.footage.read_ahead() if ahead else self.footage.read():
            count = shot.frame + 1
            if count <= len(self):
                yield shot
        self.check_count(count)

    def check_count(self, frames: int) -> None:
        if frames != len(self):
            raise InvalidInput(f"{self.truth_file} has {len(self)} rows, but the footage has {frames} frames")


class Person(Sequence):
    """One person of a crowd. Frames keep the video's numbers, and the truth ends where the following does."""

    @property
    def id(self) -> str:
        return self.name.rpartition(".")[2]

    def shots(self, ahead: bool = False) -> Shots:
        return _labelled_shots(self, self.start, ahead)


@dataclass(frozen=True, eq=False)
class Crowd:
    """Footage with many labelled people."""

    name: str
    footage: Footage
    people: list[Person]
    """Those to follow."""
    truth_file: Path
    side_files: list[Path]

    def __len__(self) -> int:
        return max(map(len, self.people))

    @property
    def files(self) -> list[Path]:
        return [*self.footage.files, self.truth_file, *self.side_files]

    def shots(self, ahead: bool = False) -> Shots:
        return _labelled_shots(self, 0, ahead)


def _labelled_shots(labelled: Person | Crowd, start: int, ahead: bool) -> Shots:
    read, count = labelled.footage.read_ahead if ahead else labelled.footage.read, 0
    for shot in read(start, len(labelled)):
        count = shot.frame + 1
        yield shot
    if count < len(labelled):
        raise InvalidInput(f"{labelled.truth_file} needs {len(labelled)} frames, but the footage ends sooner")


def find_sequences(
    root: Path | str, only: Collection[str] = (), skip: Collection[str] = ()
) -> list[Sequence]:
    """As `find_labelled`, with each person of a crowd as a sequence of their own."""
    found = find_labelled(root, only, skip)
    return [one for item in found for one in (item.people if isinstance(item, Crowd) else [item])]


def find_labelled(
    root: Path | str, only: Collection[str] = (), skip: Collection[str] = ()
) -> list[Sequence | Crowd]:
    """The sequence or crowd at `root`, or all those below it, in natural order.

    `only` and `skip` are patterns for their names, such as `tld-*`. One error lists every unusable sequence.
    """
    root = Path(root)
    if not root.exists():
        raise InvalidInput(f"{root} does not exist")
    found = dict(_truth_files(root if root.is_dir() else root.parent, descend=root.is_dir()))
    if not found:
        raise InvalidInput(f"found no ground truth ({', '.join(TRUTH_FILES)}) for {root}")
    names = [name for name in found if _matches(name, only or ["*"]) and not _matches(name, skip)]
    if not names:
        raise InvalidInput(f"the patterns leave none of the {len(found)} sequences in {root}")
    sequences: list[Sequence | Crowd] = []
    problems = []
    for name in natsorted(names):
        try:
            place = found[name]
            named = root.suffix.lower() in VIDEO_SUFFIXES and root.is_file()
            footage = Video(root) if named else _footage_in(place.folder)
            sequences.append((_load_crowd if mot.is_mot(place.truth_file) else _load)(name, place, footage))
        except InvalidInput as error:
            problems.append(str(error))
    raise_all(problems)
    return sequences


def _matches(name: str, patterns: Collection[str]) -> bool:
    return any(fnmatch(name, pattern) or fnmatch(Path(name).name, pattern) for pattern in patterns)


class _Place(NamedTuple):
    video: str
    folder: Path
    truth_file: Path


def _truth_files(root: Path, descend: bool) -> Iterator[tuple[str, _Place]]:
    for parent, folders, names in os.walk(root, followlinks=True):
        folder = Path(parent)
        files = [folder / name for name in names if _matches(name, TRUTH_FILES)]
        if not files and (nested := folder / "gt" / "gt.txt").is_file() and mot.is_mot(nested):
            files = [nested]
        folders[:] = [name for name in folders if descend and not files and name[0] != "."]
        base = root.resolve().name if folder == root else folder.relative_to(root).as_posix()
        # OTB numbers the files of a sequence with several targets, and leaves one of them empty.
        files = [file for file in files if len(files) == 1 or file.stat().st_size > 2]
        targets = {base + Path(file.stem).suffix * (len(files) > 1): file for file in files}
        if len(targets) < len(files):
            raise InvalidInput(f"{folder} holds {' and '.join(file.name for file in files)}; keep one")
        yield from ((name, _Place(base, folder, file)) for name, file in targets.items())


def _load(name: str, place: _Place, footage: Footage) -> Sequence:
    truth_file = place.truth_file
    sequence = Sequence(name, footage, read_truth(truth_file), truth_file, place.video)
    if not present(sequence.truth).any():
        raise InvalidInput(f"{truth_file} holds no box")
    if isinstance(footage, Images):
        sequence.check_count(len(footage.files))
    return sequence


def _load_crowd(name: str, place: _Place, footage: Footage) -> Crowd:
    _, folder, truth_file = place
    labels, info, starts_file = mot.read_labels(truth_file), folder / "seqinfo.ini", folder / "starts.csv"
    frames = mot.declared_frames(info) if info.exists() else labels.frames
    if frames < labels.frames:
        raise InvalidInput(f"{truth_file} labels frame {labels.frames}, but {info} gives {frames} frames")
    if isinstance(footage, Images) and len(footage.files) < frames:
        raise InvalidInput(f"{folder} should have {frames} images, but has {len(footage.files)}")
    if starts_file.exists():
        starts = mot.read_starts(starts_file, labels)
    else:
        if not (starts := mot.choose_starts(labels, *footage.size)):
            raise InvalidInput(f"nobody in {truth_file} is ever in plain view; give boxes in {starts_file}")
    people = []
    for id in natsorted(starts):
        track = labels.people[id]
        truth, visibility = mot.as_arrays(track, starts[id], min(max(track) + 1 + AFTER_LEAVING, frames))
        known = None if np.isnan(visibility).all() else visibility
        people.append(Person(f"{name}.{id}", footage, truth, truth_file, name, known))
    return Crowd(name, footage, people, truth_file, [info, starts_file])


def _footage_in(folder: Path) -> Footage:
    videos = files_in(folder, VIDEO_SUFFIXES)
    for images in (folder / name for name in _IMAGE_FOLDERS):
        # Beside a video, a single picture is a thumbnail.
        if images.is_dir() and len(files_in(images, IMAGE_SUFFIXES)) > bool(videos):
            return Images(images)
    if len(videos) != 1:
        raise InvalidInput(
            f"{folder} needs images or one video beside its ground truth, but has {len(videos)} videos"
        )
    return Video(videos[0])
