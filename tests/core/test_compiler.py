import subprocess
import sys

import numba
import psutil

from flocktrack.imaging.assistant import assisted

PROGRAM = """
import sys, numpy as np
from flocktrack.imaging.vectors import dot
print(dot(np.full(4, 3, np.float32), np.full(4, 2, sys.argv[1])), sum(dot.stats.cache_hits.values()))
"""


def test_caches_filled_at_the_same_time_keep_each_signatures_own_code(tmp_path, monkeypatch):
    def run(folder, dtype):
        monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / folder))
        return subprocess.check_output([sys.executable, "-c", PROGRAM, dtype], text=True).split()

    # Neither process sees the other's files until both have written theirs.
    assert run("one", "float32") == run("other", "int8") == ["24.0", "0"]
    for file in (tmp_path / "other").glob("*/*"):
        file.replace(tmp_path / "one" / file.parent.name / file.name)
    assert run("one", "float32") == run("one", "int8") == ["24.0", "1"]


def test_a_second_process_starts_only_for_a_compile_and_never_outlives_it(tmp_path, monkeypatch):
    def children():
        return {child for child in psutil.Process().children() if "-P" in child.cmdline()}

    def started_while_running(function):
        with assisted(["dcf"]):
            function(1)
            return len(children())

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert [started_while_running(numba.njit(cache=True)(double)) for _ in range(2)] == [1, 0]
    assert not children()


def double(value):
    return 2 * value
