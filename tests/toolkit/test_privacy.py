"""The product contacts nothing that the user did not name, and leaves nothing in a home but its cache."""

import os
import sys

import pytest
from platformdirs import user_cache_path

from tests.sandbox import sandboxed
from tests.toolkit.clips import write_sequence

# The kernel counts each packet with no route or no listener, from native code and child processes too.
# Names are looked up on the loopback, where nobody answers.
WATCHED = """
echo nameserver 127.0.0.1 > resolv.conf
mount --bind resolv.conf /etc/resolv.conf
ip link set lo up
"$1" -c "$2" >&2
nstat --ignore --noupdate --zeros IpOutNoRoutes Ip6OutNoRoutes UdpNoPorts Udp6NoPorts
"""
EVERYTHING = """
import subprocess, sys
import httpx
import flocktrack
from flocktrack.scenes import READY
from flocktrack_service.client import Client

clip = READY["shake"]
tracker = flocktrack.create()
tracker.init(clip[0], clip.box())
assert (tracker.name, tracker.update(clip[1]).status) == ("hybrid", "tracking")

command = [sys.executable, "-m", "flocktrack_toolkit"]
subprocess.run([*command, "track", "walk/video.mp4", "--box", "24,19,32,32", "--out", "out.csv"], check=True)
subprocess.run([*command, "evaluate", "walk", "--html", "report.html"], check=True)
server = subprocess.Popen([*command, "serve"])
try:
    httpx.Client(transport=httpx.HTTPTransport(retries=10)).get("http://127.0.0.1:8000/").raise_for_status()
    with Client("http://127.0.0.1:8000") as client, client.create(boxes=[clip.box()]) as session:
        assert len(list(session.stream([clip[0], clip[1]]))) == 2
finally:
    server.terminate()
    server.wait()
"""


@pytest.fixture
def stray_packets(tmp_path):
    """Runs a program with an empty home folder, and without the variables by which libraries detect CI."""
    (tmp_path / "home").mkdir()

    def run(program):
        environment = {
            "HOME": str(tmp_path / "home"),
            "PATH": f"{os.environ['PATH']}:/usr/sbin",
            "FLOCKTRACK_MODELS": os.environ["FLOCKTRACK_MODELS"],
            "NUMBA_CACHE_DIR": str(user_cache_path("flocktrack") / "kernels"),
        }
        environment |= {name: value for name, value in os.environ.items() if name.startswith("NUMBA_")}
        counters = sandboxed(WATCHED, sys.executable, program, cwd=tmp_path, env=environment)
        return sum(int(line.split()[1]) for line in counters.splitlines()[1:])

    return run


def test_the_library_the_commands_and_the_service_contact_nobody(stray_packets, tiny_weights, tmp_path):
    write_sequence(tmp_path / "walk")
    assert stray_packets(EVERYTHING) == 0
    left = [path.relative_to(tmp_path / "home") for path in (tmp_path / "home").rglob("*") if path.is_file()]
    assert [path for path in left if "flocktrack" not in path.parts] == []


def test_a_name_lookup_would_be_noticed(stray_packets):
    assert stray_packets(
        "import httpx, pytest; pytest.raises(httpx.ConnectError, httpx.get, 'http://a.test')"
    )
