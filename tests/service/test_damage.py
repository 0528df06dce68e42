"""Damage to the store costs the sessions that it hit, and no others."""

import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from flocktrack_service.errors import ServiceError
from flocktrack_service.stores import Record, open_store
from tests.service.clip import BOX, b64, jpeg, new_session, refusal, send_frames
from tests.service.servers import fresh_store

PAGE = 16384
DAMAGED = (500, "session_damaged")


def sql(file, statement, *parameters):
    with closing(sqlite3.connect(file)) as db, db:
        return db.execute(statement, parameters).fetchall()


def zero_page(file, number):
    with file.open("r+b") as stream:
        stream.seek(number * PAGE)
        stream.write(bytes(PAGE))


def id_of(path):
    return path.split("/")[-1]


@pytest.mark.parametrize("ending", ["deleted", "expired"])
def test_a_session_with_a_zeroed_page_says_so_and_can_end(start_server, tmp_path, ending):
    file, server = tmp_path / "sessions.db", start_server()
    sound = new_session(server)
    hit = new_session(server, objects=[{"box": BOX}] * 8, image=b64(jpeg(0)))
    server.stop()
    zero_page(file, file.stat().st_size // PAGE - 3)
    server = start_server()
    assert refusal(server.http.post(f"{hit}/frames", content=jpeg(1))) == DAMAGED
    assert refusal(server.http.get(f"{hit}/snapshot")) == DAMAGED
    if ending == "deleted":
        assert server.http.delete(hit).status_code == 204
    else:
        sql(file, "UPDATE sessions SET expires = 1 WHERE id = ?", id_of(hit))
    assert server.http.get("/readyz").is_success
    assert server.metric("stored_sessions") == 1
    for path in (sound, new_session(server)):
        assert len(send_frames(server, path, range(2))) == 2
    assert not list(tmp_path.glob("*damaged*")), "one session's damage needs no rebuild"


@pytest.mark.parametrize("kind", ["sqlite", "redis"])
@pytest.mark.parametrize("junk", [b'{"id": "cut o', b"\xff\xfe", b""])
@pytest.mark.parametrize("field", ["summary", "state"])
def test_a_bad_field_is_reported_for_its_session_alone(start_server, kind, field, junk):
    with fresh_store(kind) as (url, redis):
        server = start_server(url)
        first, hit, last = sorted(new_session(server) for _ in range(3))
        server.stop()
        if redis:
            key = f"flocktrack:session:{id_of(hit)}"
            redis.admin.hset(key, field, junk) if junk else redis.admin.hdel(key, field)
        else:
            table = "sessions" if field == "summary" else "states"
            update = f"UPDATE {table} SET {field} = CAST(? AS TEXT) WHERE id = ?"
            sql(url.removeprefix("sqlite:///"), update, junk, id_of(hit))
        server = start_server(url)
        page = server.http.get("/sessions?limit=2").json()
        assert (page["sessions"][0]["id"], page["next"]) == (id_of(first), id_of(hit))
        assert refusal(server.http.post(f"{hit}/frames", content=jpeg(0))) == DAMAGED
        if field == "summary":
            assert (len(page["sessions"]), page["damaged"]) == (1, [id_of(hit)])
            assert refusal(server.http.get(hit)) == DAMAGED
            rescued = {"snapshot": b64(server.http.get(f"{hit}/snapshot").content)}
            assert server.http.post("/sessions", json=rescued).json()["objects"][0]["box"] == BOX
        assert server.http.delete(hit).status_code == 204
        assert len(send_frames(server, last, range(2))) == 2
        server.stop()


def state_or_none(store, record):
    try:
        return store.read(record.id, record.owner)
    except ServiceError as error:
        assert error.code == "session_damaged"
        return None


def test_whichever_page_is_zeroed_the_store_goes_on_and_keeps_what_is_whole(tmp_path):
    dice = random.Random(0)
    records = [
        Record(f"{n:02}", "ann", 1, 1, 9e9, "s" * (40_000 if n == 3 else 3000), dice.randbytes(size))
        for n, size in enumerate([7000, 60_000, 20_000] * 4)
    ]
    whole = tmp_path / "whole.db"
    with closing(open_store(f"sqlite:///{whole}", 10**8)) as store:
        for record in records:
            store.create(record, 99)
        secret = store.secret()
        store.delete(records.pop(1).id, "ann")  # So that there are free pages too.
    [[root_of_states]] = sql(whole, "SELECT rootpage - 1 FROM sqlite_master WHERE name = 'states'")
    secrets, repairs = [], 0
    for page in range(1, whole.stat().st_size // PAGE):
        folder = tmp_path / str(page)
        folder.mkdir()
        zero_page(shutil.copyfile(whole, folder / "s.db"), page)
        store, replica = (open_store(f"sqlite:///{folder}/s.db", 10**8) for _ in range(2))
        assert store.create(records[0]._replace(id="new", state=bytes(100_000)), 99), page
        assert store.sweep() == len(store.page("ann", "", 99)) == len(records) + 1, page
        lost = [record.id for record in records if state_or_none(replica, record) != record.state]
        assert len(lost) <= 4 or page == root_of_states, "no more begin on one page"
        for record in records:
            assert store.delete(record.id, "ann"), page
        assert replica.read("new", "ann") == bytes(100_000)
        secrets.append(store.secret())
        store.close()
        replica.close()
        repairs += len(list(folder.glob("s.db-damaged-*")))
        shutil.rmtree(folder)
    assert secrets.count(secret) == len(secrets) - 1
    assert 0 < repairs < len(secrets)


def test_a_save_heals_a_session_whose_stored_state_is_damaged(tmp_path):
    file, record = tmp_path / "s.db", Record("a", "ann", 1, 1, None, "{}", b"old" * 50_000)
    with closing(open_store(f"sqlite:///{file}", 10**8)) as store:
        store.create(record, 9)
    zero_page(file, file.stat().st_size // PAGE - 3)
    with closing(open_store(f"sqlite:///{file}", 10**8)) as store:
        assert store.save([record._replace(revision=2, state=b"new")]) == [True]
        assert store.read("a", "ann") == b"new"
    assert sql(file, "PRAGMA integrity_check") == [("ok",)]
    [kept] = tmp_path.glob("s.db-damaged-*")
    assert b"old" * 1000 in kept.read_bytes()
    assert kept.stat().st_mode & 0o077 == 0
