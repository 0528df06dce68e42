"""Start-up time, memory and store size: python -m benchmarks.service.footprint"""

import itertools
import statistics
import tempfile
import time
from pathlib import Path

import httpx
import psutil
import typer

from benchmarks.speed.clips import Clip
from flocktrack_service.client import Client
from flocktrack_service.local import LocalServer
from flocktrack_service.stores import open_store
from tests.service.clip import BOX, JPEGS


def memory(server: LocalServer) -> float:
    return psutil.Process(server.process.pid).memory_info().rss / 1e6


def start_up(label: str, store: str) -> None:
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        with LocalServer(store=store) as server:
            httpx.get(f"{server.url}/readyz", trust_env=False, verify=False).raise_for_status()
            seconds.append(time.perf_counter() - start)
            megabytes = memory(server)
    print(f"start to /readyz, {label}: {statistics.median(seconds):.2f} s, {megabytes:.0f} MB")


def main(tracker: str = "fot", frames: int = 10_000, churn: int = 1000, stored: int = 10_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "sessions.db")
        url = f"sqlite:///{file}"
        start_up("empty store", url)
        with LocalServer(store=url) as server, Client(server.url) as client:
            for size in ("320×240", "4K"):
                clip = Clip(None, size)
                for _ in range(3):  # The first rounds pay for the pictures' buffers.
                    before = memory(server)
                    session = client.create(
                        tracker, boxes=[clip.box] * 100, image=clip.encoded("JPEG")[0], keep=True
                    )
                    session.track(clip.encoded("JPEG")[1])
                print(
                    f"one object at {size}: {(memory(server) - before) * 10:.0f} kB of "
                    f"memory, {len(session.snapshot()) / 100_000:.0f} kB stored"
                )

            with client.create(tracker, boxes=[BOX]) as session:
                results = session.stream(itertools.islice(itertools.cycle(JPEGS), frames))
                readings = [memory(server) for result in results if (result.frame + 1) % (frames // 5) == 0]
            print(f"MB after each fifth of {frames} frames:", *(f"{each:.1f}" for each in readings))

            readings = []
            for number in range(1, churn + 1):
                client.create(tracker, boxes=[BOX], image=JPEGS[0]).delete()
                if number % (churn // 5) == 0:
                    readings.append(f"{memory(server):.1f}/{file.stat().st_size / 1e6:.1f}")
            print(f"MB of memory/store after each fifth of {churn} sessions made and ended:", *readings)
            model = client.create(tracker, boxes=[BOX], image=JPEGS[0]).id

        store = open_store(url, 10**11)
        record = store.take(model, "")
        for number in range(stored):
            store.create(record._replace(id=f"{number:032x}"), 2 * stored + 100)
        store.close()
        start_up(f"{stored} stored sessions in {file.stat().st_size / 1e6:.0f} MB", url)


if __name__ == "__main__":
    typer.run(main)
