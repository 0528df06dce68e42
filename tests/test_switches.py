import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from flocktrack.imaging.vectors import dot


def run_pytest(folder, test, *options, **variables):
    (folder / "test_it.py").write_text(f"import numpy, pytest\n{test}")
    environment = {
        name: value for name, value in os.environ.items() if not name.endswith(("ADDOPTS", "NOISE"))
    }
    environment |= {
        "PYTHONPATH": str(Path(__file__).parents[1]),
        "PYTEST_PLUGINS": "tests.switches",
        **variables,
    }
    command = [sys.executable, "-m", "pytest", *options]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True).returncode


@pytest.mark.bounds_checked
def test_a_kernel_that_reads_past_an_array_raises_in_a_marked_test():
    values = np.ones(8, np.float32)
    with pytest.raises(IndexError):
        dot(values, values[:4])


def test_a_marked_test_that_fails_fails_the_run(tmp_path):
    assert run_pytest(tmp_path, "@pytest.mark.bounds_checked\ndef test(): assert False") == 1


def test_a_skip_fails_the_run_only_when_asked_to(tmp_path):
    test = "def test(): pytest.skip()"
    assert [run_pytest(tmp_path, test, *options) for options in ([], ["--no-skips", "-n1"])] == [0, 1]


def test_the_noise_is_one_grey_level(tmp_path):
    test = "from flocktrack.scenes import READY\ndef test(): numpy.save('frame', READY['zoom'][3])"
    frames = []
    for seed in "", "1":
        assert run_pytest(tmp_path, test, FLOCKTRACK_TEST_NOISE=seed) == 0
        frames.append(np.load(tmp_path / "frame.npy").astype(int))
    assert np.unique(np.subtract(*frames)).tolist() == [-1, 0, 1]
