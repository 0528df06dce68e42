"""What `flocktrack evaluate --tracker fot` costs beyond decoding, and its memory on a long sequence.

python -m benchmarks.evaluate time SEQUENCES
python -m benchmarks.evaluate memory
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from flocktrack.scenes import Scene, Target
from flocktrack_service.media.footage import Shot
from flocktrack_toolkit.drawing import write_video

DECODE_WITH_OPENCV = """
import cv2, pathlib, sys
cv2.setNumThreads(1)
for video in pathlib.Path(sys.argv[1]).glob("*/*.mp4"):
    capture = cv2.VideoCapture(str(video), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    while capture.read()[0]:
        pass
"""


def run(*arguments: object) -> tuple[float, float]:
    """A Python process's seconds from start to exit, and its peak memory in MB."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(process.returncode)
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def evaluate(sequences: Path, jobs: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as cache:
        return run(
            "-m",
            "flocktrack_toolkit",
            "evaluate",
            sequences,
            "--tracker=fot",
            "--jobs",
            jobs,
            "--cache",
            cache,
        )


def compare_time(sequences: Path) -> None:
    decoding, _ = run("-c", DECODE_WITH_OPENCV, sequences)
    print(f"decoding with cv2.VideoCapture, one thread: {decoding:.1f} s")
    for jobs in (1, 2):
        seconds, _ = evaluate(sequences, jobs)
        print(f"evaluate --jobs {jobs}: {seconds:.1f} s, {seconds / decoding:.2f}x")


def compare_memory() -> None:
    scene = Scene(1, [Target((160, 120))])
    picture, row = scene[0], ",".join(map(str, scene.box())) + "\n"
    for frames in (1_000, 20_000):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_video(folder / "video.mp4", (Shot(frame, None, picture) for frame in range(frames)))
            (folder / "groundtruth.txt").write_text(row * frames)
            print(f"{frames} frames: peak {evaluate(folder, 1)[1]:.0f} MB")


if __name__ == "__main__":
    run("-c", "import flocktrack; flocktrack.warm_up(['fot'])")
    compare_time(Path(sys.argv[2])) if sys.argv[1] == "time" else compare_memory()
