"""Finding the labelled sequences in a folder."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from natsort import natsorted

from flocktrack import Box
from flocktrack.scenes import Scene
from flocktrack_toolkit.errors import InvalidInput, raise_all
from flocktrack_toolkit.evaluation.groundtruth import (
    ABSENT_WHEN,
    TRUTH_FILES,
    Boxes,
    as_boxes,
    present,
    read_truth,
)
from flocktrack_toolkit.footage import (
    IMAGE_SUFFIXES,
    VIDEO_SUFFIXES,
    Footage,
    Generated,
    Images,
    Shots,
    Video,
    files_in,
)

_IMAGE_FOLDERS = ("img", "color", "images", "frames", ".")


@dataclass(frozen=True, eq=False)
class Sequence:
    """Footage with one labelled target."""

    name: str
    footage: Footage
    truth: Boxes
    truth_file: Path = Path("groundtruth.txt")

    @classmethod
    def generated(cls, name: str, scene: Scene) -> "Sequence":
        return cls(name, Generated(name, scene), as_boxes(scene.truths()))

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def files(self) -> list[Path]:
        """All that it is read from."""
        return [*self.footage.files, self.truth_file, *map(self.truth_file.with_name, ABSENT_WHEN)]

    def box(self, frame: int) -> Box | None:
        return Box(*self.truth[frame].tolist()) if present(self.truth[frame : frame + 1])[0] else None

    def shots(self, ahead: bool = False) -> Shots:
        """Every frame. Raises at the end if there are more or fewer than rows of truth."""
        count = 0
        for count, shot in enumerate(self.footage.read_ahead() if ahead else self.footage.read(), 1):
            if count <= len(self):
                yield shot
        self.check_count(count)

    def check_count(self, frames: int) -> None:
        if frames != len(self):
            raise InvalidInput(f"{self.truth_file} has {len(self)} rows, but the footage has {frames} frames")


def find_sequences(
    root: Path | str, only: Collection[str] = (), skip: Collection[str] = ()
) -> list[Sequence]:
    """The sequence at `root`, or all those below it, in natural order.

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
    sequences, problems = [], []
    for name in natsorted(names):
        try:
            footage = Video(root) if root.suffix.lower() in VIDEO_SUFFIXES and root.is_file() else None
            sequences.append(_load(name, found[name], footage or _footage_in(found[name].parent)))
        except InvalidInput as error:
            problems.append(str(error))
    raise_all(problems)
    return sequences


def _matches(name: str, patterns: Collection[str]) -> bool:
    return any(fnmatch(name, pattern) or fnmatch(Path(name).name, pattern) for pattern in patterns)


def _truth_files(root: Path, descend: bool) -> Iterator[tuple[str, Path]]:
    for parent, folders, names in os.walk(root, followlinks=True):
        folder = Path(parent)
        files = [folder / name for name in names if _matches(name, TRUTH_FILES)]
        folders[:] = [name for name in folders if descend and not files and name[0] != "."]
        base = root.resolve().name if folder == root else folder.relative_to(root).as_posix()
        # OTB numbers the files of a sequence with several targets, and leaves one of them empty.
        files = [file for file in files if len(files) == 1 or file.stat().st_size > 2]
        targets = {base + Path(file.stem).suffix * (len(files) > 1): file for file in files}
        if len(targets) < len(files):
            raise InvalidInput(f"{folder} holds {' and '.join(file.name for file in files)}; keep one")
        yield from targets.items()


def _load(name: str, truth_file: Path, footage: Footage) -> Sequence:
    sequence = Sequence(name, footage, read_truth(truth_file), truth_file)
    if not present(sequence.truth).any():
        raise InvalidInput(f"{truth_file} holds no box")
    if isinstance(footage, Images):
        sequence.check_count(len(footage.files))
    return sequence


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
