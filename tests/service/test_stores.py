"""One suite for both stores."""

import asyncio
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from flocktrack_service.errors import ServiceError
from flocktrack_service.saver import Saver
from flocktrack_service.stores import Record, open_store
from flocktrack_service.stores.sqlite.schema import connect, pragma

RECORD = Record(
    "a", "ann", epoch=1_800_000_000_000_001, revision=1, expires=None, summary="{}", state=b"\0\xff"
)


@pytest.fixture
def store(store_url):
    opened = open_store(store_url, 10**8)
    yield opened
    opened.close()


def test_taking_over_raises_the_epoch_and_fences_the_former_owner_off(store):
    assert store.create(RECORD, quota=9)
    assert not store.create(RECORD._replace(epoch=7, state=b"other"), quota=9)
    assert (store.read("a", "ann"), store.head("a", "ann").epoch) == (RECORD.state, RECORD.epoch)
    taken = store.take("a", "ann")
    assert taken == RECORD._replace(epoch=RECORD.epoch + 1, revision=0)
    assert store.save([RECORD._replace(revision=9, state=b"stale")]) == [False]
    assert store.save([taken._replace(revision=1, state=b"fresh")]) == [True]
    assert store.read("a", "ann") == b"fresh"


def test_rivals_never_get_the_same_epoch(store):
    store.create(RECORD, quota=9)
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: store.take("a", "ann").epoch, range(20)))) == 20


def test_of_rivals_for_one_prefix_only_one_creates(store):
    rivals = [RECORD._replace(id=f"key{n}") for n in range(8)]
    store.create(RECORD._replace(id="key", expires=1.0), quota=9)
    store.create(RECORD._replace(id="key9", owner="bob"), quota=9)
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda record: store.create(record, 9, "key"), rivals)) == 1
    assert store.create(RECORD._replace(id="kex0"), 9, "kex")


def test_a_late_older_save_is_ignored(store):
    store.create(RECORD, quota=9)
    assert store.save([RECORD._replace(revision=10, state=b"newer")]) == [True]
    assert store.save([RECORD._replace(revision=9, state=b"older")]) == [True]
    assert store.read("a", "ann") == b"newer"


def test_each_save_of_a_batch_is_judged_alone(store):
    records = [RECORD._replace(id=id, owner=id) for id in "abc"]
    for record in records:
        store.create(record, quota=9)
    store.take("b", "b")
    assert store.save([record._replace(revision=2, state=b"new") for record in records]) == [
        True,
        False,
        True,
    ]
    assert [store.read(id, id) for id in "abc"] == [b"new", RECORD.state, b"new"]


def test_a_session_that_outgrows_the_store_takes_no_other_save_down(tmp_path):
    store = open_store(f"sqlite:///{tmp_path}/small.db", 100_000)
    records = [RECORD._replace(id=id) for id in "abc"]
    for record in records:
        store.create(record, quota=9)
    saver = Saver(partial(asyncio.to_thread, store.save))

    async def save_together(sizes):
        grown = [
            each._replace(revision=2, state=bytes(size)) for each, size in zip(records, sizes, strict=True)
        ]
        return await asyncio.gather(*map(saver.save, grown), return_exceptions=True)

    first, second, third = asyncio.run(save_together([9, 200_000, 9]))
    assert (first, second.code, third) == (True, "store_full", True)
    assert store.read("c", "ann") == bytes(9)


def test_a_save_never_brings_a_deleted_session_back(store):
    store.create(RECORD, quota=9)
    assert store.delete("a", "ann")
    assert store.save([RECORD._replace(revision=2)]) == [False]
    assert (store.head("a", "ann"), store.sweep()) == (None, 0)


@pytest.mark.parametrize(("owner", "expires"), [("bob", None), ("ann", 1.0)], ids=["foreign", "expired"])
def test_a_foreign_or_expired_session_does_not_exist(store, owner, expires):
    store.create(RECORD._replace(expires=expires), quota=9)
    assert not any(call("a", owner) for call in (store.head, store.read, store.take, store.delete))
    assert store.save([RECORD._replace(owner=owner, revision=2)]) == [False]
    assert store.page(owner, "", 9) == []


def test_a_full_quota_evicts_nothing_and_counts_only_the_owners_living_sessions(store):
    store.create(RECORD._replace(id="0", expires=1.0), quota=2)
    store.create(RECORD._replace(id="1", owner="bob"), quota=2)
    store.create(RECORD, quota=2)
    store.create(RECORD._replace(id="b", expires=time.time() + 600), quota=2)
    with pytest.raises(ServiceError, match="max_sessions"):
        store.create(RECORD._replace(id="c"), quota=2)
    pages = [store.page("ann", after, 1) for after in ("", "a", "b")]
    assert [[head.id for head in page] for page in pages] == [["a"], ["b"], []]
    assert store.sweep() == 3


def test_replicas_share_one_secret(store, store_url):
    assert store.secret() == open_store(store_url, 10**8).secret()
    assert len(store.secret()) == 32


def test_sqlite_syncs_through_the_drives_cache(tmp_path):
    db = connect(tmp_path / "sessions.db")
    assert (pragma(db, "synchronous"), pragma(db, "fullfsync")) == (2, 1)
    db.close()


def test_the_sqlite_file_is_private_and_a_newer_one_is_left_alone(tmp_path):
    path = tmp_path / "new/sessions.db"
    open_store(f"sqlite:///{path}", 10**8).close()
    assert path.stat().st_mode & 0o077 == 0
    sqlite3.connect(path).execute("PRAGMA user_version = 99")
    with pytest.raises(ValueError, match="newer release"):
        open_store(f"sqlite:///{path}", 10**8)
