"""A pytest plugin for stricter runs: no skips, kernels that check their indices, and noise on the scenes."""

import os
import subprocess
import sys

import numpy as np
import pytest

from flocktrack.scenes import Scene

DRAW = Scene.__getitem__


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail if any test is skipped.")


def pytest_configure(config):
    config.addinivalue_line("markers", "bounds_checked: runs in a process whose kernels check every index")
    config.addinivalue_line("markers", "noiseless: needs exact pixels, so gets no added noise")
    if seed := os.environ.get("FLOCKTRACK_TEST_NOISE"):
        add_noise_to_scenes(int(seed))


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("no_skips") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nFailing, because tests were skipped under --no-skips.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Kernels that a process has loaded stay unchecked, so a marked test gets a process of its own."""
    if not pyfuncitem.get_closest_marker("bounds_checked") or os.environ.get("NUMBA_BOUNDSCHECK") == "1":
        return None
    ran = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--no-skips", pyfuncitem.nodeid],
        cwd=pyfuncitem.config.rootpath,
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if ran.returncode:
        pytest.fail(ran.stdout, pytrace=False)
    return True


@pytest.fixture(autouse=True)
def _noiseless(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.node.get_closest_marker("noiseless"):
            patch.setattr(Scene, "__getitem__", DRAW)
        yield


def add_noise_to_scenes(seed):
    """Moves each value by -1, 0 or 1, the same way each time that a frame is drawn."""

    def draw_with_noise(scene, frame):
        picture = DRAW(scene, frame)
        noise = np.random.default_rng([seed, frame % len(scene)]).integers(-1, 2, picture.shape, np.int16)
        return (picture + noise).clip(0, 255).astype(np.uint8)

    Scene.__getitem__ = draw_with_noise
