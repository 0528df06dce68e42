"""Takes the store down, or fills it, under a running server: python -m benchmarks.service.outage"""

import contextlib
import itertools
import sqlite3
import time
from collections.abc import Iterator

import httpx
import typer

from benchmarks.service.workload import Bookkeeper, Streamer, check_against_unbroken_run
from flocktrack_service.stores.sqlite.schema import pragma
from tests.service.clip import BOX, b64, jpeg, refusal
from tests.service.forks import Nursery, Replica
from tests.service.servers import Redis, fresh_store, wait_until

STORE_MB = 4
CODES = {"down": "store_unavailable", "full": "store_full"}


@contextlib.contextmanager
def sqlite_outage(url: str, fault: str) -> Iterator[None]:
    """Down: another program holds the write lock. Full: it takes every page that max_store_mb allows."""
    with contextlib.closing(sqlite3.connect(url.removeprefix("sqlite:///"), 60, isolation_level=None)) as db:
        if fault == "down":
            db.execute("BEGIN IMMEDIATE")
            yield
            return
        db.execute(f"PRAGMA max_page_count = {STORE_MB * 1_000_000 // pragma(db, 'page_size')}")
        db.execute("CREATE TABLE ballast (weight)")
        for size in (400_000, 40_000, 4000):
            with contextlib.suppress(sqlite3.OperationalError):
                while True:
                    db.execute("INSERT INTO ballast VALUES (zeroblob(?))", [size])
        yield
        db.execute("DROP TABLE ballast")


@contextlib.contextmanager
def redis_outage(redis: Redis, fault: str) -> Iterator[None]:
    if fault == "down":
        redis.kill()
        yield
        redis.start()
    else:
        redis.admin.config_set("maxmemory", 1)
        yield
        redis.admin.config_set("maxmemory", 0)


def trial(nursery: Nursery, store: str, fault: str, seconds: float) -> str:
    creation = {"tracker": "fot", "objects": [{"box": BOX}] * 20, "image": b64(jpeg(0))}
    with (
        fresh_store(store) as (url, redis),
        Replica(nursery, url, max_store_mb=STORE_MB) as server,
        httpx.Client(base_url=server.url, timeout=60, trust_env=False) as http,
    ):
        with Streamer(server.url) as streamer, Bookkeeper(server.url) as bookkeeper:
            streamer.wait_for_more()
            with redis_outage(redis, fault) if redis else sqlite_outage(url, fault):
                end = time.monotonic() + seconds
                while True:
                    response = http.post("/sessions", json=creation)
                    assert refusal(response) == (503, CODES[fault])
                    assert response.headers["retry-after"]
                    if time.monotonic() > end:
                        break
                    time.sleep(0.2)
                assert http.get("/healthz").is_success
            start = time.monotonic()
            wait_until(lambda: http.get("/readyz").is_success)
            streamer.wait_for_more()
            recovery = time.monotonic() - start
        bookkeeper.check()
        check_against_unbroken_run(server.url, [streamer])
    return (
        f"{store} {fault} for {seconds:g} s: creations got 503 {CODES[fault]}; the stream went on "
        f"{recovery:.1f} s after it, equal to an unbroken run; nothing false was acknowledged"
    )


def main(seconds: float = 10) -> None:
    with Nursery() as nursery:
        for store, fault in itertools.product(("sqlite", "redis"), CODES):
            print(trial(nursery, store, fault, seconds))


if __name__ == "__main__":
    typer.run(main)
