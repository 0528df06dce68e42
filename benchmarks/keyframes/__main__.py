"""The figures of docs/keyframes.md.

python -m benchmarks.keyframes accuracy FOLDER...    a true box on every hundredth frame
python -m benchmarks.keyframes annotator FOLDER...   boxes drawn until 95% of the frames are right
python -m benchmarks.keyframes time SEQUENCE         both ways, and an edit
python -m benchmarks.keyframes memory                six minutes and an hour, in each format
python -m benchmarks.keyframes fit FOLDER...         writes the weights of merging
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.keyframes import accuracy, annotator, costs, fit
from benchmarks.keyframes.labelled import Bench
from flocktrack_toolkit.runner import prepare_process

COMMANDS = {
    "accuracy": accuracy.show,
    "annotator": annotator.show,
    "time": costs.show_times,
    "memory": costs.show_memory,
    "fit": fit.write,
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=COMMANDS)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--tracker", default="auto")
    parser.add_argument("--passes", type=Path, help="keep the passes here; empty it when a tracker changes")
    arguments = parser.parse_args()
    prepare_process(threads=1)
    with tempfile.TemporaryDirectory() as scratch:
        COMMANDS[arguments.command](
            Bench(arguments.tracker, arguments.passes or Path(scratch)), arguments.folders
        )


if __name__ == "__main__":
    main()
