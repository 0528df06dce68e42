import base64
import csv
import io
import json
import subprocess
import sys
from unittest.mock import ANY

import numpy as np
import pytest

import flocktrack
from flocktrack_service.api.app import bare_app
from flocktrack_service.errors import ErrorCode
from tests.service.clip import BOX, SCENE, b64, encoded, jpeg, new_session, on_target, refusal, send_frames
from tests.service.servers import ROOT

OUTSIDE = [900, 900, 20, 20]


def test_a_box_is_echoed_on_its_own_frame_and_followed_afterwards(server):
    first, *rest = send_frames(server, new_session(server), range(15))
    [ball] = first.pop("objects")
    drawn = {"id": "ball", "box": BOX, "confidence": 1, "status": "tracking", "tracker": None}
    expected = {"type": "result", "frame": 0, "timestamp": None, "dropped": 0, "saved_frame": 0}
    assert first == expected
    assert ball == drawn | {"velocity": ANY, "expected": None}
    assert all(on_target(result["objects"][0]["box"], result["frame"]) for result in rest)


def test_a_session_needs_no_body_and_resolves_auto(server):
    created = server.http.post("/sessions").json()
    assert created["tracker"] == flocktrack.resolve("auto") == server.http.get("/trackers").json()["auto"]
    assert (created["next_frame"], created["saved_frame"], created["objects"]) == (0, None, [])


@pytest.mark.parametrize("name", [info.name for info in flocktrack.trackers() if info.available])
def test_every_tracker_follows_a_target_from_the_image_sent_at_creation(server, name):
    body = {"tracker": name, "objects": [{"box": BOX}], "image": b64(jpeg(0)), "start_frame": 40}
    created = server.http.post("/sessions", json=body).json()
    assert (created["next_frame"], created["result"]["frame"]) == (41, 40)
    [tracked] = send_frames(server, f"/sessions/{created['id']}", range(41, 46))[-1]["objects"]
    assert tracked["id"] == "1"
    assert SCENE.box(5).overlap(flocktrack.Box(*tracked["box"])) > 0.5


@pytest.mark.parametrize(
    ("body", "code", "named"),
    [
        ({"traker": "fot"}, "invalid_request", "traker"),
        ({"tracker": "best"}, "unknown_tracker", "best"),
        ({"tracker": "fot", "options": {"placement": "ring"}}, "invalid_option", "placement"),
        ({"options": {"selector": "weights/mine.json"}}, "invalid_option", "selector"),
        ({"objects": [{"box": [1, 1, 0, 9]}]}, "invalid_box", "width"),
        ({"objects": [{"box": [1, 1, 9, float("nan")]}]}, "invalid_box", "height"),
        ({"objects": [{"box": [1, 1, 9]}]}, "invalid_request", "box"),
        ({"objects": [{"box": OUTSIDE}], "image": b64(jpeg(0))}, "box_outside", "200x144"),
        ({"objects": [{"id": "a", "box": BOX}] * 2}, "invalid_request", "'a'"),
        ({"objects": [{"box": BOX}] * 129}, "too_many_objects", "max_objects"),
        ({"options": {"predictors": [0] * 200_000}}, "invalid_request", "100000 JSON values"),
        ({"image": "not base64!"}, "invalid_request", "image"),
        ({"image": "data:image/png,%89PNG"}, "invalid_request", "data URL in base64"),
        ({"image": ""}, "invalid_frame", "empty"),
        ({"image": b64(b"text")}, "invalid_frame", "JPEG"),
        ({"snapshot": b64(b"text")}, "invalid_snapshot", "snapshot"),
        ({"snapshot": b64(b"text"), "tracker": "fot"}, "invalid_request", "tracker"),
    ],
)
def test_a_bad_creation_is_refused_with_its_cause(server, body, code, named):
    response = server.http.post("/sessions", content=json.dumps(body))
    assert refusal(response) == (422, code)
    assert named in response.json()["detail"]


@pytest.mark.parametrize(
    "written",
    [
        lambda data: f"data:image/jpeg;base64,{b64(data)}",
        lambda data: base64.encodebytes(data).decode(),
        lambda data: base64.encodebytes(data).decode().replace("\n", "\r\n"),
        lambda data: base64.encodebytes(data).decode().replace("\n", " "),
        lambda data: base64.urlsafe_b64encode(data).decode().rstrip("="),
    ],
    ids=["data URL", "lines", "Windows lines", "echoed lines", "URL-safe"],
)
@pytest.mark.parametrize("quoted", [json.dumps, '"{}"'.format], ids=["escaped", "pasted by a shell"])
def test_base64_is_taken_as_browsers_and_tools_write_it(server, written, quoted):
    def track(image):
        body = f'{{"tracker": "fot",\n"image": {image}, "objects": [{{"box": {BOX}, "image": {image}}}]}}'
        return server.http.post("/sessions", content=body).raise_for_status().json()["result"]

    for padding in range(3):
        data = jpeg(0) + bytes(padding)
        assert track(quoted(written(data))) == track(json.dumps(b64(data)))


def test_a_form_upload_is_told_what_to_send_and_takes_no_number(server):
    path = new_session(server)
    for target in (f"{path}/frames", "/sessions", "/export"):
        response = server.http.post(target, files={"image": jpeg(0)})
        assert refusal(response) == (422, "invalid_request")
        assert "--data-binary" in response.json()["detail"]
    mislabelled = {"Content-Type": "multipart/form-data"}
    assert server.http.post(f"{path}/frames", content=jpeg(0), headers=mislabelled).json()["frame"] == 0


def test_errors_outside_any_route_are_problems_too(server):
    assert refusal(server.http.get("/nothing")) == (404, "not_found")
    assert refusal(server.http.get("/sessions/abc")) == (404, "unknown_session")
    assert refusal(server.http.put("/healthz")) == (405, "method_not_allowed")
    unknown_parameter = server.http.post(f"{new_session(server)}/frames?skiped=1", content=jpeg(0))
    assert refusal(unknown_parameter) == (422, "invalid_request")
    assert "skiped" in unknown_parameter.json()["detail"]


def test_the_playgrounds_files_are_served_fresh_and_no_others(server):
    page, module = server.http.get("/"), server.http.get("/web/flocktrack.js")
    assert page.headers["content-type"].startswith("text/html")
    assert module.headers["content-type"].startswith("text/javascript")
    assert page.headers["cache-control"] == module.headers["cache-control"] == "no-cache"
    for name in ("missing.js", "%2E%2E/settings.py", "%00"):
        assert refusal(server.http.get(f"/web/{name}")) == (404, "not_found")


def test_every_error_of_the_core_has_a_code_here():
    kinds = [kind for kind in vars(flocktrack.errors).values() if hasattr(kind, "code")]
    assert {kind.code for kind in kinds} - set(ErrorCode) == {"not_initialised"}  # Groups never raise it.


def test_a_frame_sent_again_is_not_tracked_twice(server):
    path = new_session(server)
    results = send_frames(server, path, range(4))
    assert send_frames(server, path, [2]) == [results[2]]
    ahead = server.http.post(f"{path}/frames?frame=9", content=jpeg(9))
    assert (refusal(ahead), ahead.json()["next_frame"]) == ((409, "frame_mismatch"), 4)


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (b"", "invalid_frame"),
        (jpeg(1)[:2000], "invalid_frame"),
        (encoded(np.zeros((50, 50), np.uint8)), "frame_size_changed"),
    ],
    ids=["empty", "cut off", "resized"],
)
def test_an_unusable_frame_takes_a_number_and_changes_nothing_else(server, data, code):
    clean, troubled = new_session(server), new_session(server)
    expected = send_frames(server, clean, range(3))[-1]["objects"]
    send_frames(server, troubled, range(2))
    for _ in range(2):
        response = server.http.post(f"{troubled}/frames?frame=2", content=data)
        assert (refusal(response), response.json()["frame"]) == ((422, code), 2)
    result = server.http.post(f"{troubled}/frames?timestamp=1.5", content=jpeg(2)).json()
    assert (result["frame"], result["timestamp"], result["objects"]) == (3, 1.5, expected)


def test_a_box_outside_its_frame_is_lost_until_it_is_corrected(server):
    path = new_session(server, objects=[{"id": "ball", "box": OUTSIDE}])
    lost = {"id": "ball", "box": None, "confidence": 0, "status": "lost", "tracker": None}
    lost |= {"velocity": None, "expected": None}
    assert send_frames(server, path, range(2))[-1]["objects"] == [lost | {"error": "box_outside"}]
    server.http.put(f"{path}/objects/ball?frame=2", json={"box": SCENE.box(2)}).raise_for_status()
    [ball] = send_frames(server, path, range(2, 5))[-1]["objects"]
    assert on_target(ball["box"], 4)
    assert "error" not in ball


def test_a_late_correction_is_tracked_from_its_own_picture(server):
    path = new_session(server)
    send_frames(server, path, range(8))
    late = {"box": SCENE.box(3, 1), "image": b64(jpeg(3))}
    assert refusal(server.http.put(f"{path}/objects/ball?frame=7", json=late)) == (409, "frame_mismatch")
    server.http.put(f"{path}/objects/ball?frame=8", json=late).raise_for_status()
    assert on_target(send_frames(server, path, [8])[0]["objects"][0]["box"], 8, target=1)


def test_a_restored_snapshot_goes_on_as_the_original_does(server):
    path = new_session(server)
    send_frames(server, path, range(5))
    server.http.put(f"{path}/objects/waiting", json={"box": SCENE.box(5, 1)})
    restored = server.http.post(
        "/sessions", json={"snapshot": b64(server.http.get(f"{path}/snapshot").content)}
    )
    copy = restored.headers["location"]
    assert copy != path
    ours, theirs = (send_frames(server, each, range(5, 10)) for each in (path, copy))
    assert [result["objects"] for result in ours] == [result["objects"] for result in theirs]


def test_a_creation_sent_again_makes_no_second_session(start_server):
    one, other = start_server(), start_server()
    request = {"json": {"tracker": "fot", "image": b64(jpeg(0))}, "headers": {"Idempotency-Key": "k"}}
    first = one.http.post("/sessions", **request)
    send_frames(one, first.headers["location"], [1])
    assert other.http.post("/sessions", **request).json() == first.json()
    assert len(one.http.get("/sessions").json()["sessions"]) == 1
    assert refusal(one.http.post("/sessions", **request | {"json": {}})) == (422, "idempotency_mismatch")


def test_an_idempotency_key_tells_two_snapshots_apart(server):
    paths = new_session(server), new_session(server, start_frame=5)
    one, other = ({"snapshot": b64(server.http.get(f"{path}/snapshot").content)} for path in paths)
    first, again, changed = (
        server.http.post("/sessions", json=body, headers={"Idempotency-Key": "two snapshots"})
        for body in (one, one, other)
    )
    assert (first.status_code, first.json()) == (201, again.json())
    assert refusal(changed) == (422, "idempotency_mismatch")


def test_sessions_are_listed_in_pages_until_they_are_deleted(start_server):
    server = start_server()
    paths = sorted(new_session(server) for _ in range(4))
    assert server.http.delete(paths.pop()).status_code == 204
    first = server.http.get("/sessions?limit=2").json()
    second = server.http.get("/sessions", params={"limit": 2, "after": first["next"]}).json()
    assert [f"/sessions/{info['id']}" for info in first["sessions"] + second["sessions"]] == paths
    assert second["next"] is None


def test_results_are_exported_without_a_session(server):
    lines = "\n".join(map(json.dumps, send_frames(server, new_session(server), range(3))))
    response = server.http.post("/export?format=csv&video=match.mp4", content=lines)
    rows = list(csv.DictReader(io.StringIO(response.text)))
    assert [(row["video"], row["frame"], row["id"]) for row in rows] == [
        ("match.mp4", frame, "ball") for frame in "012"
    ]
    assert float(rows[0]["x"]) == pytest.approx(BOX[0], abs=0.01)
    assert "<width>200</width>" in server.http.post("/export?format=cvat&width=200&height=144").text
    repeated = server.http.post("/export", content=f"{lines}\n{lines}")
    assert refusal(repeated) == (422, "invalid_request")
    assert "line 4" in repeated.json()["detail"]


def test_the_committed_openapi_document_is_current():
    committed = json.loads((ROOT / "openapi.json").read_text())
    assert committed == bare_app().openapi(), "run: python -m flocktrack_service.api > openapi.json"


def test_every_body_has_a_media_type_that_client_generators_know():
    calls = [call for path in bare_app().openapi()["paths"].values() for call in path.values()]
    types = {type for call in calls for type in call.get("requestBody", {}).get("content", ())}
    assert types == {"application/json", "application/octet-stream"}


def test_the_client_loads_no_server_or_compiler():
    code = "import sys, flocktrack_service.client; print({'fastapi', 'numba', 'uvicorn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
