"""Many live streams for a long time: python -m benchmarks.service.soak

The cameras share the server's cores, so they are bare sockets that do as little as they can. Latency counts
from when a frame was due, so a slow reply cannot hide the wait that it causes.
"""

import asyncio
import multiprocessing
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import psutil
import typer
import uvloop
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from benchmarks.speed.clips import Clip, during, to_and_fro
from flocktrack_service.client import Client
from flocktrack_service.local import LocalServer
from tests.service.servers import metric


async def run_cameras(
    urls: list[str], jpegs: list[bytes], rate: float, seconds: float
) -> tuple[list[float], Counter]:
    """Each frame's time from capture to result, and a count of what went wrong."""
    latencies, troubles = [], Counter()
    sockets = [await connect(url, compression=None, proxy=None, ping_interval=None) for url in urls]
    for socket in sockets:
        await socket.recv()
    start = time.monotonic()

    async def camera(socket, phase: float) -> None:
        try:
            for number, data in enumerate(during(seconds, to_and_fro(jpegs))):
                due = start + (number + phase) / rate
                if time.monotonic() > due + 1 / rate:
                    troubles["dropped"] += 1
                    continue
                await asyncio.sleep(due - time.monotonic())
                await socket.send(data)
                if b'"result"' not in await socket.recv(decode=False):
                    troubles["error message"] += 1
                latencies.append(time.monotonic() - due)
        except ConnectionClosed:
            troubles["closed"] += 1

    await asyncio.gather(*(camera(socket, number / len(sockets)) for number, socket in enumerate(sockets)))
    await asyncio.gather(*(socket.close() for socket in sockets))
    return latencies, troubles


def cameras(*arguments) -> tuple[list[float], Counter]:
    return uvloop.run(run_cameras(*arguments))


def milliseconds(seconds: list[float]) -> str:
    median, high, worst = 1000 * np.percentile(seconds, [50, 99, 100])
    return f"median {median:.1f} ms, 99th percentile {high:.1f} ms, worst {worst:.0f} ms"


def mean_ms(url: str, histogram: str, label: str) -> float:
    total, count = (metric(url, f"{histogram}_seconds_{part}{{{label}}}") for part in ("sum", "count"))
    return 1000 * total / count


def trial(url: str, pid: int, tracker: str, clip: Clip, streams: int, rate: float, seconds: float) -> bool:
    """Prints the figures, and returns whether there was no error."""
    with Client(url) as client:
        ids = [
            client.create(tracker, boxes=[clip.box], image=clip.encoded("JPEG")[0]).id for _ in range(streams)
        ]
    urls = [f"ws{url[4:]}/sessions/{id}/stream?mode=live" for id in ids]
    server, probes, memory = psutil.Process(pid), [], []
    before = sum(server.cpu_times()[:2])
    # In a process of their own, the cameras do not delay the probes.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        work = pool.submit(cameras, urls, clip.encoded("JPEG"), rate, seconds)
        with httpx.Client(base_url=url, trust_env=False, timeout=60) as http:
            while not work.done():
                probes.append(http.get("/healthz").raise_for_status().elapsed.total_seconds())
                memory.append(server.memory_info().rss / 1e6)
                time.sleep(0.1)
    latencies, troubles = work.result()
    cpu = sum(server.cpu_times()[:2]) - before
    dropped = troubles.pop("dropped", 0)
    print(f"{streams} live {tracker} streams at {rate:g} frames/s, 320x240, for {seconds:g} s")
    print(f"{len(latencies)} results, {dropped} frames dropped, errors: {dict(troubles) or 'none'}")
    print(f"capture to result: {milliseconds(latencies)}")
    print(f"/healthz: {milliseconds(probes)}")
    print("server MB, the most in each fifth:", *(f"{part.max():.0f}" for part in np.array_split(memory, 5)))
    print(f"server CPU: {1000 * cpu / len(latencies):.2f} ms a frame")
    print(f"""a batch of saves: {mean_ms(url, "store", 'call="save"'):.1f} ms""")
    return not troubles


def main(
    streams: int = 200,
    rate: float = 5,
    seconds: float = 600,
    tracker: str = "fot",
    sequence: Path | None = None,
) -> None:
    clip = Clip(sequence, "320×240")
    with LocalServer() as server:
        raise typer.Exit(not trial(server.url, server.process.pid, tracker, clip, streams, rate, seconds))


if __name__ == "__main__":
    typer.run(main)
