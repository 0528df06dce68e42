"""What the library estimates is what a caller of the service gets, with the default tracker too."""

import json

import pytest

import flocktrack
from flocktrack import Box, Estimate, Status
from flocktrack_service.client import Client
from flocktrack_service.protocol import Result, TrackedObject
from tests.service.clip import LEAVING, b64, encoded, library_estimates

PNGS = [encoded(picture, ".png") for picture in LEAVING]
MOVING = Estimate(Status.TRACKING, Box(1, 2, 30, 40), 0.9, "fot", velocity=(2.5, -1.0))
HIDDEN = Estimate(Status.LOST, None, 0.0, None, expected=Box(5, 6, 30, 40))


@pytest.mark.parametrize("tracker", ["fot", "classic", "hybrid"])
def test_streams_calls_restarts_and_snapshots_give_the_librarys_estimates(start_server, tracker, request):
    if tracker == "hybrid":
        request.getfixturevalue("real_weights")
    expected = library_estimates(tracker)
    assert expected[8].box.overlap(LEAVING.box(8)) > 0.6
    assert expected[-1].status is Status.LOST
    server = start_server()
    with Client(server.url) as client:
        session = client.create(tracker, boxes=[LEAVING.box()])
        results = [*session.stream(PNGS[:4]), *map(session.track, PNGS[4:7])]
    server.stop()
    with Client(start_server().url) as client:
        session = client.open(session.id)
        assert session.info().objects[0].estimate == expected[6]
        results += session.stream(PNGS[7:10])
        results += client.restore(session.snapshot()).stream(PNGS[10:])
    assert [result.estimates["1"] for result in results] == expected


def test_with_weights_the_default_is_hybrid_and_its_network_has_a_say(server, real_weights):
    body = {"objects": [{"box": LEAVING.box()}], "image": b64(PNGS[0])}
    created = server.http.post("/sessions", json=body).json()
    assert created["tracker"] == server.http.get("/trackers").json()["auto"] == flocktrack.resolve("auto")
    assert created["tracker"] == "hybrid"
    result = server.http.post(f"/sessions/{created['id']}/frames?explain=true", content=PNGS[1]).json()
    assert "siamese" in [member["name"] for member in result["objects"][0]["members"]]


def result_of(frame, estimate):
    objects = [TrackedObject.of("ball", estimate)]
    return Result(frame=frame, timestamp=None, dropped=0, saved_frame=None, objects=objects).model_dump_json()


def test_velocity_and_expected_are_always_sent_and_come_back_as_they_were():
    for estimate, sent in [(MOVING, ([2.5, -1], None)), (HIDDEN, (None, [5, 6, 30, 40]))]:
        [ball] = json.loads(result_of(0, estimate))["objects"]
        assert (ball["velocity"], ball["expected"]) == sent
        assert Result.model_validate_json(result_of(0, estimate)).estimates == {"ball": estimate}


@pytest.mark.parametrize("format", ["csv", "jsonl", "mot", "cvat"])
def test_results_export_the_same_with_those_fields_and_without(server, format):
    def export(results):
        lines = "\n".join(map(json.dumps, results))
        return server.http.post(f"/export?format={format}", content=lines).raise_for_status().text

    results = [json.loads(result_of(*each)) for each in enumerate([MOVING, HIDDEN])]
    with_them = export(results)
    for result in results:
        del result["objects"][0]["velocity"], result["objects"][0]["expected"]
    assert export(results) == with_them
