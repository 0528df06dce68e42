import subprocess
import sys
import threading

import pytest

import flocktrack
from flocktrack.scenes import Scene, Target, during, line
from flocktrack.threads import cores, in_parallel
from tests.sandbox import sandboxed


@pytest.fixture
def three_threads():
    flocktrack.use_threads(3)
    yield
    flocktrack.use_threads(1)


def test_the_estimates_depend_on_neither_the_threads_nor_the_objects_order(plumbed, three_threads):
    targets = [Target(line((60 + 65 * look, 80), (0.5, 2)), size=(36, 36), look=look) for look in range(4)]
    scene = Scene(16, [*targets, Target(during(range(4), (160, 200), None), size=(36, 36), look=1)])

    def track(order):
        group = flocktrack.Group(plumbed)
        for target in order:
            group.put(str(target), scene[0], scene.box(0, target))
        return [group.update(scene[frame]) for frame in range(1, len(scene))]

    shared = track(range(5))
    flocktrack.use_threads(1)
    assert shared == track(reversed(range(5)))


def test_work_is_really_shared_and_comes_back_in_order(three_threads):
    together = threading.Barrier(3, timeout=60)
    assert in_parallel(lambda item: together.wait() * 0 + item, range(6)) == list(range(6))


def test_a_helpers_error_reaches_the_caller(three_threads):
    together = threading.Barrier(2, timeout=60)

    def fail_off_the_main_thread(item):
        together.wait()
        assert threading.current_thread() is threading.main_thread(), "in a helper"

    with pytest.raises(AssertionError, match="in a helper"):
        in_parallel(fail_off_the_main_thread, range(2))


def test_a_thread_that_outlives_the_main_one_goes_on_tracking():
    program = """
import threading, flocktrack
from flocktrack.threads import in_parallel
flocktrack.use_threads(2)
threading.Thread(target=lambda: threading.main_thread().join() or print(in_parallel(abs, [-1, -2]))).start()
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[1, 2]"


def test_a_containers_cpu_quota_limits_the_cores():
    script = """
mount -t tmpfs none /sys/fs/cgroup
for quota in 50000 150000; do
    echo $quota 100000 > /sys/fs/cgroup/cpu.max
    "$1" -c "from flocktrack.threads import cores; print(cores())"
done
"""
    assert sandboxed(script, sys.executable).split() == ["1", str(min(2, cores()))]


@pytest.mark.parametrize("count", [0, -1, 1.5, "2"])
def test_a_bad_count_of_threads_is_refused(count):
    with pytest.raises(flocktrack.errors.InvalidOption, match="count of threads"):
        flocktrack.use_threads(count)
