"""flocktrack.js, as another page would use it."""

import cv2
import pytest

from flocktrack import Box
from flocktrack.scenes import Scene, Target, line
from flocktrack_service.client import Client
from flocktrack_service.protocol import TrackedObject
from flocktrack_service.session import Session
from tests.service.clip import LEAVING, b64, encoded, library_estimates
from tests.service.forks import Replica
from tests.service.servers import Relay, ThreadServer, wait_until

SCENE = Scene(40, [Target(line((60, 60), (2, 1)), (40, 40))], size=(200, 150))
JPEGS = [cv2.imencode(".jpg", picture)[1].tobytes() for picture in SCENE]
BOX = list(SCENE.box())
SET_UP = """async ([files, box]) => {
    Object.assign(window, await import("/web/flocktrack.js"));
    window.bytes = (file) => Uint8Array.from(atob(file), (c) => c.charCodeAt());
    window.jpegs = files.map(bytes);
    window.outcome = (reply) => reply.catch(({ code, frame }) => ({ code, frame }));
    window.start = async (options) => {
        window.session = await new Client().create({ tracker: "fot", objects: [{ id: "ball", box }] });
        window.stream = session.stream(options);
    };
    window.send = (from, to) => Promise.all(jpegs.slice(from, to).map((jpeg) => outcome(stream.send(jpeg))));
}"""


@pytest.fixture
def page_at(browser):
    with browser.new_page() as page:

        def go(url):
            page.goto(f"{url}/healthz")
            page.evaluate(SET_UP, [[b64(jpeg) for jpeg in JPEGS], BOX])
            return page

        yield go


@pytest.fixture(scope="module")
def unbroken(server):
    with Client(server.url) as client, client.create("fot", boxes={"ball": BOX}) as session:
        return [(result.frame, list(result["ball"].box)) for result in session.stream(JPEGS)]


def boxes(results):
    return [(result["frame"], result["objects"][0]["box"]) for result in results]


def test_a_lossless_stream_gives_an_unbroken_runs_results_across_a_crash(page_at, nursery, store, unbroken):
    with Replica(nursery, store, save_interval=60, window=4) as server:
        page = page_at(server.url)
        before = page.evaluate("start().then(() => send(0, 20))")
        assert before[-1]["saved_frame"] == 0
        server.stop()
        page.evaluate("() => { window.later = send(20, 40); }")
        server.start()
        assert boxes(before + page.evaluate("later")) == unbroken


def test_results_that_were_sent_but_never_arrived_come_once(page_at, server, unbroken):
    with Relay(server.port) as relay:
        page = page_at(relay.url)
        before = page.evaluate("start().then(() => send(0, 10))")
        relay.down.clear()
        id = page.evaluate("() => { window.later = send(10, 40); return session.id; }")
        wait_until(lambda: server.http.get(f"/sessions/{id}").json()["next_frame"] == 40)
        relay.cut()
        assert boxes(before + page.evaluate("later")) == unbroken


def test_an_unusable_frame_fails_alone_and_a_buffer_may_be_reused(page_at, server):
    outcomes = page_at(server.url).evaluate("""async () => {
        await start();
        const buffer = jpegs[0].slice();
        const first = stream.send(buffer);
        buffer.fill(0);
        return Promise.all([first, stream.send(buffer), stream.send(new Blob([jpegs[1]]))].map(outcome));
    }""")
    assert [outcome.get("code") for outcome in outcomes] == [None, "invalid_frame", None]
    assert [outcome["frame"] for outcome in outcomes] == [0, 1, 2]


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        ("session.delete()", "unknown_session"),
        ("new Promise((onConnection) => session.stream({ onConnection }))", "stream_replaced"),
    ],
)
def test_a_stream_that_is_ended_for_good_says_why(page_at, server, ending, code):
    page = page_at(server.url)
    page.evaluate(f"async () => {{ await start(); await send(0, 1); await {ending}; }}")
    assert page.evaluate("send(1, 2)")[0]["code"] == code


def test_a_fault_in_the_server_ends_a_stream_for_good(page_at, server, monkeypatch):
    page, tries = page_at(server.url), []
    monkeypatch.setattr(Session, "track", lambda *_: tries.append(1) or 1 / 0)
    outcomes = page.evaluate("start({ timeout: 20 }).then(() => send(0, 1))")
    assert (outcomes[0]["code"], len(tries)) == ("internal_error", 1)


def test_a_page_gets_the_estimates_that_hybrid_gives_in_the_library(page_at, server, real_weights):
    results = page_at(server.url).evaluate(
        """async ([files, box]) => {
            const stream = (await new Client().create({ objects: [{ box }] })).stream({ timeout: 120 });
            return Promise.all(files.map((file) => stream.send(bytes(file))));
        }""",
        [[b64(encoded(picture, ".png")) for picture in LEAVING], list(LEAVING.box())],
    )
    assert [result["objects"] for result in results] == [
        [TrackedObject.of("1", estimate).model_dump(mode="json")] for estimate in library_estimates("hybrid")
    ]


def test_a_lossless_stream_gives_up_after_its_timeout(page_at, nursery, store):
    with Replica(nursery, store) as server:
        page = page_at(server.url)
        page.evaluate("new Promise((onConnection) => start({ timeout: 0.2, onConnection }))")
    assert [outcome["code"] for outcome in page.evaluate("send(0, 2)")] == ["timeout"] * 2


def test_a_live_stream_sends_the_newest_frame_and_every_edit(page_at, server):
    outcomes = page_at(server.url).evaluate("""async () => {
        await start({ mode: "live", timeout: 60 });
        const header = (n) => ({ timestamp: n, put: n === 4 ? [{ id: "other", box: [9, 9, 30, 30] }] : [] });
        return Promise.all(jpegs.slice(0, 9).map((jpeg, n) => stream.send(jpeg, header(n))));
    }""")
    assert [outcome and outcome["timestamp"] for outcome in outcomes] == [0, *[None] * 3, 4, *[None] * 3, 8]
    ball, other = outcomes[-1]["objects"]
    assert SCENE.box(8).overlap(Box(*ball["box"])) > 0.8
    assert other["id"] == "other"


def test_a_live_stream_reports_a_stall_and_then_gives_fresh_results(page_at, server):
    with Relay(server.port) as relay:
        page = page_at(relay.url)
        page.evaluate("start({ mode: 'live', timeout: 0.5 }).then(() => send(0, 1))")
        relay.down.clear()
        assert [outcome["code"] for outcome in page.evaluate("send(1, 4)")] == ["timeout"] * 3
        relay.resume()
        fresh = wait_until(
            lambda: page.evaluate("outcome(stream.send(jpegs[4], { timestamp: 4 }))").get("timestamp")
        )
        assert fresh == 4


def test_a_page_on_another_origin_streams_with_a_session_token(page_at, server, store, unbroken):
    guarded = ThreadServer(store, api_keys="ann:secret", allowed_origins=server.url)
    try:
        with Client(guarded.url, api_key="secret") as client, client.create("fot", boxes=[BOX]) as session:
            token = guarded.http.post(
                f"/sessions/{session.id}/tokens", headers={"Authorization": "Bearer secret"}
            )
            results = page_at(server.url).evaluate(
                """async ([url, id, token]) => {
                    const { Client } = await import(`${url}/web/flocktrack.js`);
                    window.stream = (await new Client({ token }).open(id)).stream();
                    return send(0, 5);
                }""",
                [guarded.url, session.id, token.json()["token"]],
            )
        assert boxes(results) == unbroken[:5]
    finally:
        guarded.stop()
