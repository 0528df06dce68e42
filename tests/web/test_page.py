import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from flocktrack import Box
from flocktrack.scenes import Scene, Target, during, line
from flocktrack_service.api.pages import WEB
from flocktrack_service.exports import from_cell
from flocktrack_service.media.footage import Video
from flocktrack_toolkit.drawing import LOST_COLOUR, MEMBER_COLOURS
from flocktrack_toolkit.tracking import track
from tests.service.forks import Replica
from tests.service.servers import Relay, ThreadServer, wait_until
from tests.web.browser import box_of
from tests.web.clips import STAMP_BITS, STAMP_SIDE, stamped, write_video

SCENE = Scene(
    30, [Target(line((70, 80), (4, 1)), (56, 56)), Target(line((250, 185), (-3, 0)), (50, 50), look=1)]
)
WATCH_BOXES = f"""() => {{
    const [canvas, boxes] = ["picture", "boxes"].map((id) => document.getElementById(id));
    window.seen = [];
    new MutationObserver(() => {{
        const {{ data }} = canvas.getContext("2d").getImageData(0, 4, {STAMP_BITS * STAMP_SIDE}, 1);
        let frame = 0;
        const isSet = (bit) => data[4 * ({STAMP_SIDE} * bit + 4)] > 127;
        for (let bit = 0; bit < {STAMP_BITS}; bit++) frame |= isSet(bit) << bit;
        const {{ style, hidden }} = boxes.firstElementChild;
        const scaled = (name, size) => (parseFloat(style[name]) * canvas[size]) / 100;
        const box = [["left", "width"], ["top", "height"], ["width", "width"], ["height", "height"]];
        if (!hidden) seen.push([frame, box.map((pair) => scaled(...pair))]);
    }}).observe(boxes, {{ subtree: true, attributeFilter: ["style"] }});
}}"""
"""Notes each box that is put on show, with the number stamped on the picture under it."""


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clip") / "clip.mp4", stamped(SCENE))


def assert_follows(boxes, frames=range(30), target=0):
    assert list(boxes) == list(frames)
    assert min(box.overlap(SCENE.box(frame, target)) for frame, box in boxes.items()) > 0.85


def run_sample(playground, folder, monkeypatch):
    """The boxes that the page's Python program prints, by frame and id."""
    printed = {}
    monkeypatch.chdir(folder)
    note = {"print": lambda frame, id, status, box: printed.update({(frame, id): box})}
    exec(playground.page.text_content("#code"), note)
    return printed


def test_a_drawn_box_is_followed_shown_on_its_own_frame_and_exported_in_every_format(visit, clip, server):
    playground = visit()
    playground.open_file(clip)
    playground.draw(SCENE.box())
    playground.page.evaluate(WATCH_BOXES)
    playground.play_to_end()
    boxes = playground.boxes()
    assert_follows(boxes)
    seen = playground.page.evaluate("seen")
    assert {frame for frame, _ in seen} >= set(range(1, 30))
    assert all(box == pytest.approx(boxes[frame], abs=0.01) for frame, box in seen)

    lines = [json.loads(text) for text in playground.export("jsonl").splitlines()]
    assert [box_of(fields) for fields in lines] == list(boxes.values())
    assert [fields["time_s"] for fields in lines] == pytest.approx([n / 30 for n in range(30)], abs=1e-6)
    last = ElementTree.fromstring(playground.export("cvat")).findall("track/box")[-1]
    assert (last.get("frame"), last.get("outside"), float(last.get("xtl"))) == ("29", "0", boxes[29].x)
    playground.rename(0, "ball")
    assert playground.export("mot").splitlines()[-1].startswith(f"30,1,{boxes[29].x + 1:.2f},")
    expect(playground.page.locator("#exported")).to_contain_text("ball is 1")

    before = len(server.http.get("/sessions").json()["sessions"])
    playground.page.goto("about:blank")
    wait_until(lambda: len(server.http.get("/sessions").json()["sessions"]) == before - 1)


def test_with_weights_the_page_follows_a_box_with_hybrid(real_weights, visit, clip, server):
    playground = visit(tracker=None)
    expect(playground.page.locator("#tracker")).to_have_value("hybrid")
    playground.open_file(clip)
    playground.draw(SCENE.box())
    playground.play_to_end()
    rows = playground.rows()
    assert [row["status"] for row in rows] == ["tracking"] * 30
    assert min(box_of(row).overlap(SCENE.box(frame)) for frame, row in enumerate(rows)) > 0.7
    assert "hybrid" in [info["tracker"] for info in server.http.get("/sessions").json()["sessions"]]


def test_edits_on_any_frame_reach_the_export_and_the_python_sample(visit, clip, monkeypatch):
    playground = visit()
    playground.open_file(clip)
    playground.draw(SCENE.box().moved(0, 90))  # Beside the target.
    playground.draw(Box(240, 30, 50, 50))
    playground.seek(12)
    playground.row(1).get_by_label("Remove").click()
    playground.draw(SCENE.box(12, target=1))
    playground.seek(20)
    playground.row(1).get_by_label("End here").click()
    playground.seek(6)
    playground.drag(SCENE.box().moved(0, 90).centre, SCENE.box(6).centre)
    playground.play_to_end()

    corrected = playground.boxes("1")
    assert corrected[5].overlap(SCENE.box(5)) == 0
    assert_follows({frame: corrected[frame] for frame in range(6, 30)}, range(6, 30))
    assert_follows(playground.boxes("3"), range(12, 20), target=1)
    exported = {(int(row["frame"]), row["id"]): box_of(row) for row in playground.rows()}
    printed = run_sample(playground, clip.parent, monkeypatch)
    assert printed.keys() == exported.keys()
    assert min(box.overlap(exported[key]) for key, box in printed.items()) > 0.9


def test_the_drawn_boxes_can_be_saved_for_the_command(visit, clip, tmp_path):
    playground = visit()
    playground.open_file(clip)
    playground.draw(SCENE.box())
    playground.rename(0, "007")
    playground.seek(5)
    playground.draw(SCENE.box(5, target=1))
    playground.seek(8)
    playground.row(0).get_by_label("End here").click()
    expect(playground.row(0)).to_contain_text("absent")
    (tmp_path / "boxes.csv").write_text(playground.export("boxes"))
    frames = track(clip, tmp_path / "boxes.csv", tracker="fot").frames
    assert_follows({n: found["007"].box for n, found in frames.items() if found["007"].box}, range(8))
    assert_follows({n: found["2"].box for n, found in frames.items() if "2" in found}, range(5, 30), target=1)


def test_a_cvat_export_takes_a_label_and_an_early_export_says_that_it_is_short(visit, clip):
    playground = visit()
    playground.open_file(clip)
    playground.draw(SCENE.box())
    playground.page.select_option("#format", "cvat")
    playground.page.get_by_label("Label in CVAT").fill("car & van")
    assert ElementTree.fromstring(playground.export("cvat")).find("track").get("label") == "car & van"
    expect(playground.page.locator("#exported")).to_contain_text("not tracked yet")
    playground.play_to_end()
    playground.export("cvat")
    expect(playground.page.locator("#exported")).to_have_text("Saved frames 0 to 29 as clip-tracks.xml.")


def test_choosing_a_tracker_goes_on_in_a_new_session_from_the_boxes_on_show(visit, clip):
    playground, created = visit(), []
    page = playground.page
    page.on("request", lambda call: call.url.endswith("/sessions") and created.append(call.post_data_json))
    playground.open_file(clip)
    playground.draw(SCENE.box())
    playground.seek(10)
    page.select_option("#tracker", "fot")
    playground.play_to_end()
    assert [(body["tracker"], body["start_frame"]) for body in created] == [("fot", 1), ("fot", 11)]
    assert_follows(playground.boxes())


def test_a_lost_target_is_plain_to_see_and_can_be_redrawn(visit, tmp_path):
    scene = Scene(24, [Target((120, 120), (60, 60))], light=during(range(4, 20), 0, 1))
    playground = visit()
    page = playground.page
    playground.open_file(write_video(tmp_path / "dark.mp4", scene))
    playground.draw(scene.box())
    playground.seek(19)
    expect(page.locator(".box")).to_have_text(re.compile("lost"))
    expect(page.locator(".box .tag")).to_have_css("background-color", "rgb(255, 80, 80)")
    expect(page.locator("#hint")).to_contain_text("Lost: 1")
    lane_colours = """canvas => [2, 18].map((frame) => {
        const x = ((frame + 0.5) / 24) * canvas.width;
        const { data } = canvas.getContext("2d").getImageData(x, 0, 1, canvas.height);
        const solid = data.findIndex((value, at) => at % 4 === 3 && value === 255);
        return "#" + [...data.slice(solid - 3, solid)].map((v) => v.toString(16).padStart(2, "0")).join("");
    })"""
    assert page.eval_on_selector(".lane canvas", lane_colours) == [MEMBER_COLOURS["fot"], LOST_COLOUR]

    playground.seek(21)
    playground.row(0).get_by_label("Redraw").click()
    playground.drag((90, 90), (150, 150))
    playground.play_to_end()
    boxes = playground.boxes()
    assert boxes[19] is None
    assert boxes[23].overlap(scene.box()) > 0.9


def test_members_have_the_colours_of_the_commands_videos():
    source = (WEB / "views" / "colours.js").read_text()
    assert dict(re.findall(r'(\w+): "(#\w+)"', source)) == MEMBER_COLOURS


def test_names_stay_text_in_the_page_the_sample_and_the_export(visit, clip, tmp_path, monkeypatch):
    name = '=<img src=x>"\\"); exit() #\u202e🎈'
    path = tmp_path / '<b>"clip" {0}.mp4'
    path.write_bytes(clip.read_bytes())
    playground = visit()
    playground.open_file(path)
    playground.draw(SCENE.box())
    playground.draw(SCENE.box(target=1))
    playground.rename(0, name)
    playground.rename(1, name)
    expect(playground.page.locator("#problem")).to_contain_text(f"already called “{name}”")
    assert playground.page.locator(".box b").all_text_contents() == [name, "2"]
    assert playground.page.locator("img").count() == 1  # The logo.
    assert [(row["video"], from_cell(row["id"])) for row in playground.rows()] == [
        (path.name, name),
        (path.name, "2"),
    ]
    assert {id for _, id in run_sample(playground, tmp_path, monkeypatch)} == {name, "2"}


def test_it_works_by_keyboard_alone(visit, clip):
    playground = visit()
    playground.open_file(clip)
    page, keyboard = playground.page, playground.page.keyboard
    keyboard.press("n")
    expect(page.locator(".box")).to_be_focused()
    for key in ["ArrowLeft"] * 2 + ["Alt+ArrowUp"] + ["Shift+ArrowRight"] * 3:
        keyboard.press(key)
    expect(page.locator("#code")).to_contain_text("(132, 95, 54, 48)")
    for key in ["Escape", "Shift+ArrowRight", "ArrowLeft"]:
        keyboard.press(key)
    playground.wait_for_frame(9)
    keyboard.press("Space")
    playground.wait_for_end()
    while not page.evaluate("document.activeElement.id === 'export'"):
        keyboard.press("Tab")
        assert not page.evaluate("document.activeElement.id === 'copy'"), "Tab went past the export button"
    with page.expect_download() as download:
        keyboard.press("Enter")
    assert len(download.value.path().read_text().splitlines()) == 1 + 30
    page.focus(".box")
    keyboard.press("Delete")
    expect(page.locator("#objects li")).to_have_count(0)


def test_it_works_by_touch_on_a_small_dense_screen(visit, clip):
    phone = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}
    playground = visit(device_scale_factor=3, **phone)
    playground.open_file(clip)
    page, box = playground.page, SCENE.box()
    screen = page.context.new_cdp_session(page)

    def swipe(*points):
        for kind, (x, y) in zip(["touchStart", "touchMove"], playground.on_screen(*points), strict=True):
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
        page.wait_for_timeout(150)  # Lifted in motion it would be a fling, which swallows the next tap.
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    corner = (box.x + box.width, box.y + box.height)
    too_far = (corner[0] + 40, corner[1] + 30)
    swipe(box[:2], too_far)
    expect(page.locator(".box")).to_be_visible()
    swipe(too_far, corner)
    page.tap("#play")
    playground.wait_for_end()
    assert_follows(playground.boxes())
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.eval_on_selector(".lane canvas", "lane => lane.width / lane.clientWidth") == pytest.approx(
        3, 0.01
    )


def test_it_asks_for_an_api_key_and_keeps_it_out_of_the_sample(visit, clip, store):
    server = ThreadServer(store, api_keys="ann:s3cret/with=signs")
    try:
        playground = visit(server.url)
        page = playground.page
        for key, message in [("wrong", "needs an API key"), ("s3cret/with=signs", "did not accept")]:
            expect(page.locator("#key-form")).to_contain_text(message)
            page.fill("#key", key)
            page.keyboard.press("Enter")
        expect(page.locator("#key-form")).to_be_hidden()
        playground.open_file(clip)
        playground.draw(SCENE.box())
        playground.play_to_end()
        assert_follows(playground.boxes())
        assert "api_key=os.environ" in page.text_content("#code")
        assert "s3cret" not in page.content()
    finally:
        server.stop()


@pytest.mark.parametrize("store_survives", [True, False])
def test_tracking_goes_on_across_a_server_crash(visit, clip, nursery, store, store_survives):
    with Replica(nursery, store) as server:
        playground = visit(server.url)
        playground.open_file(clip)
        playground.draw(SCENE.box())
        playground.seek(10)
        server.stop()
        playground.play()
        expect(playground.page.locator("#connection")).to_have_text("Reconnecting…")
        if not store_survives:
            for file in Path(store.removeprefix("sqlite:///")).parent.iterdir():
                file.unlink()
        server.start()
        playground.wait_for_end()
        assert_follows(playground.boxes())


def test_the_webcam_is_live_and_shows_no_stale_box_during_a_stall(visit, server, camera_scene):
    with Relay(server.port) as relay:
        playground = visit(relay.url)
        page, sockets = playground.page, []
        page.on("websocket", lambda socket: sockets.append(socket.url))
        playground.open_camera()
        page.click("#play")
        page.evaluate(WATCH_BOXES)
        playground.draw(Box(10, 150, 60, 60))
        frozen = page.evaluate("seen.at(-1)[0]")
        playground.row(0).get_by_label("Redraw").click()
        box = camera_scene.box(frozen)
        playground.drag(box[:2], (box.x + box.width, box.y + box.height))
        expect(page.locator("#hint")).to_contain_text("Press play")
        page.evaluate("seen.length = 0")
        playground.play()
        playground.wait_past_frame(playground.frame + 10, "Live · frame")
        seen = page.evaluate("seen")
        assert len(seen) >= 10
        assert min(Box(*box).overlap(camera_scene.box(frame)) for frame, box in seen) > 0.7
        assert sockets and all(url.endswith("mode=live") for url in sockets)

        relay.down.clear()
        expect(page.locator("#hint")).to_contain_text("Results are late")
        expect(page.locator(".box")).to_be_hidden()
        relay.cut()
        expect(page.locator(".box")).to_be_visible()
        assert len(playground.boxes()) > 10
        compile(page.text_content("#code"), "sample", "exec")


def test_a_file_that_is_no_video_is_refused_and_the_demo_goes_on(visit, tmp_path):
    path = tmp_path / "notes.mp4"
    path.write_text("not a video at all")
    playground = visit()
    page = playground.page
    page.set_input_files("#file", path)
    expect(page.locator("#problem")).to_contain_text("Cannot play notes.mp4: it is not an MP4")
    page.click("#suggest")
    playground.wait_past_frame(10)
    page.click("#play")
    frame = 10
    truth = page.evaluate(f"import('/web/media/demo.js').then(({{ Demo }}) => new Demo().boxes({frame}))")
    rows = {row["id"]: box_of(row) for row in playground.rows() if row["frame"] == str(frame)}
    assert all(rows[name].overlap(Box(*box)) > 0.85 for name, box in truth)


def test_the_saved_demo_clip_opens_in_python(visit):
    page = visit().page
    with page.expect_download() as download:
        page.click("#save-demo")
    assert f'"./{download.value.suggested_filename}"' in page.text_content("#code")
    shot = Video(download.value.path()).shot(359)
    assert shot.pixels.shape == (540, 960, 3)
