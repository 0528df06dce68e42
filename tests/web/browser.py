"""Headless Chromium, and the playground as a user handles it. For tests and benchmarks."""

import contextlib
import csv
import io
import re
import shutil

from playwright.sync_api import expect, sync_playwright

from flocktrack import Box

PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


@contextlib.contextmanager
def chromium(camera_film=None):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "chromium is missing; on Debian, apt-get install chromium"
    flags = ["--disable-gpu"]
    if camera_film:
        flags += ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
        flags += [f"--use-file-for-fake-video-capture={camera_film}"]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=flags) as browser,
    ):
        yield browser


def box_of(row):
    return Box(*(float(row[field]) for field in Box._fields)) if row["x"] else None


class Playground:
    def __init__(self, page, url, tracker="fot"):
        self.page = page
        page.set_default_timeout(PATIENCE_MS)
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(url)
        if tracker:
            page.select_option("#tracker", tracker)

    def open_file(self, path, speed="Max"):
        self.page.set_input_files("#file", path)
        expect(self.page.locator("#source-name")).to_contain_text(path.name)
        self.page.select_option("#speed", label=speed)
        self.wait_for_frame(0)

    def open_camera(self):
        self.page.click("#use-camera")
        self.wait_past_frame(1, "Live · frame")

    def on_screen(self, *points):
        """Where points of the picture are in the window."""
        left, top, scale = self.page.eval_on_selector(
            "#picture",
            """canvas => {
                canvas.scrollIntoView({ block: "nearest" });
                const { left, top, width } = canvas.getBoundingClientRect();
                return [left, top, width / canvas.width];
            }""",
        )
        return [(left + x * scale, top + y * scale) for x, y in points]

    def drag(self, start, end):
        start, end = self.on_screen(start, end)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end)
        self.page.mouse.up()

    def draw(self, box):
        count = self.page.locator("#objects li").count()
        self.drag(box[:2], (box.x + box.width, box.y + box.height))
        expect(self.page.locator("#objects li")).to_have_count(count + 1)

    def row(self, place):
        return self.page.locator("#objects li").nth(place)

    def rename(self, place, name):
        self.row(place).get_by_label("Name").fill(name)
        self.page.keyboard.press("Enter")

    @property
    def frame(self):
        return int(re.search(r"\d+", self.page.text_content("#position"))[0])

    def wait_for_frame(self, frame):
        expect(self.page.locator("#position")).to_contain_text(f"Frame {frame} /")

    def wait_past_frame(self, frame, prefix="Frame"):
        expect(self.page.locator("#position")).to_contain_text(prefix)
        while self.frame <= frame:
            expect(self.page.locator("#position")).not_to_have_text(re.compile(rf"{prefix} {self.frame}\b"))

    def seek(self, frame):
        self.page.fill("#scrubber", str(frame))
        self.wait_for_frame(frame)

    def play(self):
        self.page.get_by_role("button", name="Play").click()

    def wait_for_end(self):
        self.wait_for_frame(self.page.get_attribute("#scrubber", "max"))
        expect(self.page.locator("#play")).to_have_attribute("aria-label", "Play")

    def play_to_end(self):
        self.play()
        self.wait_for_end()

    def export(self, format):
        self.page.select_option("#format", format)
        with self.page.expect_download() as download:
            self.page.click("#export")
        return download.value.path().read_text(encoding="utf-8")

    def rows(self):
        return list(csv.DictReader(io.StringIO(self.export("csv"))))

    def boxes(self, id="1"):
        """An object's exported boxes by frame."""
        return {int(row["frame"]): box_of(row) for row in self.rows() if row["id"] == id}
