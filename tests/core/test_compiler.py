import subprocess
import sys

import psutil
import pytest

from flocktrack.imaging.assistant import assisted
from flocktrack.imaging.compiler import kernel

PROGRAM = """
import sys, numpy as np
from flocktrack.imaging.vectors import dot
exec(sys.argv[2])
print(dot(np.full(4, 3, np.float32), np.full(4, 2, sys.argv[1])), sum(dot.stats.cache_hits.values()))
print(dot.stats.cache_path is not None)
"""
COMPILED, LOADED = ["24.0", "0", "True"], ["24.0", "1", "True"]
FILL_THE_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({0}, {0}))"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Calls a kernel in a new process: its result, its cache hits, and whether code can be kept."""

    def run(folder="cache", dtype="float32", first=""):
        monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / folder))
        return subprocess.check_output([sys.executable, "-c", PROGRAM, dtype, first], text=True).split()

    return run


def test_caches_filled_at_the_same_time_keep_each_signatures_own_code(run, tmp_path):
    # Neither process sees the other's files until both have written theirs.
    assert run("one", "float32") == run("other", "int8") == COMPILED
    for file in (tmp_path / "other").glob("*/*"):
        file.replace(tmp_path / "one" / file.parent.name / file.name)
    assert run("one", "float32") == run("one", "int8") == LOADED


def test_a_damaged_file_is_compiled_again_and_replaced(run, tmp_path):
    run()
    (file,) = tmp_path.glob("cache/*/*")
    whole = file.read_bytes()
    for damaged in b"", whole[: len(whole) // 2], whole[:512] + bytes(1024) + whole[1536:]:
        file.write_bytes(damaged)
        assert run() == COMPILED
    assert run() == LOADED


def test_a_full_disk_stops_no_start_and_what_it_holds_is_still_used(run, tmp_path):
    assert run(first=FILL_THE_DISK.format(1000)) == COMPILED
    assert not list(tmp_path.glob("cache/*/*"))
    run()
    assert run(first=FILL_THE_DISK.format(0)) == ["24.0", "1", "False"]


def test_a_cache_folder_that_cannot_be_made_stops_no_start(run, tmp_path):
    (tmp_path / "cache").touch()
    assert run() == ["24.0", "0", "False"]


def test_a_second_process_starts_only_for_a_compile_and_never_outlives_it(empty_kernel_cache):
    def children():
        return {
            child
            for child in psutil.Process().children()
            if "flocktrack.warm_up(" in " ".join(child.cmdline())
        }

    def started_while_running(function):
        with assisted(["dcf"]):
            function(1)
            return len(children())

    assert [started_while_running(kernel(double)) for _ in range(2)] == [1, 0]
    assert not children()


def double(value):
    return 2 * value
