import numba

from flocktrack.imaging.compiler import kernel
from flocktrack_toolkit.cli import compiling


def said_while_running(function):
    said = []
    with compiling.notices(said.append):
        function(1)
    return " ".join(said)


def double(value):
    return 2 * value


def test_a_compile_is_announced_and_loading_from_the_cache_is_silent(empty_kernel_cache, monkeypatch):
    monkeypatch.setattr(compiling, "REMINDER_INTERVAL_S", 0)
    first = said_while_running(kernel(double))
    assert first.startswith("Compiling the trackers")
    assert "Still compiling" in first
    assert "NUMBA_CACHE_DIR" not in first
    assert said_while_running(kernel(double)) == ""


def test_a_compile_that_cannot_be_kept_says_how_to_keep_it():
    assert "Set NUMBA_CACHE_DIR" in said_while_running(numba.njit(double))
