"""The calls for videos in flocktrack.js."""

from tests.service.clip import b64
from tests.service.videos.calls import FIRST_BOX, walker
from tests.toolkit.clips import write_clip

ANNOTATE = """async ([data, box, bob]) => {
    const { Client } = await import("/web/flocktrack.js");
    const client = new Client(), code = (call) => call.catch((error) => error.code), progress = [];
    const file = new File([Uint8Array.from(atob(data), (c) => c.charCodeAt())], "a & b.mp4");
    const onProgress = (sent, total) => progress.push(sent / total);
    const junk = await code(client.upload(new Blob(["junk"]), { onProgress() {} }));
    const { id } = await client.upload(file, { boxes: [box], tracker: "fot", onProgress });
    const video = await client.openVideo(id), keyframes = await video.keyframes();
    await video.putKeyframes({ ...keyframes, objects: [...keyframes.objects, bob] });
    const stale = await code(video.putKeyframes(keyframes));
    const { blob, revision, partial } = await video.tracks({ format: "jsonl", frames: "7" });
    const ids = (await blob.text()).trim().split("\\n").map((line) => JSON.parse(line).id);
    const { width } = await createImageBitmap(await video.frame(7));
    const names = (await client.videos()).map(({ name }) => name);
    await video.delete();
    const gone = await code(video.info());
    return { junk, sent: progress.at(-1), stale, revision, partial, ids, width, names, gone };
}"""


def test_a_page_uploads_a_video_edits_it_and_gets_its_tracks_and_frames(browser, server, tmp_path):
    data = write_clip(tmp_path / "walk.mp4").read_bytes()
    with browser.new_page() as page:
        page.goto(f"{server.url}/healthz")
        outcome = page.evaluate(ANNOTATE, [b64(data), FIRST_BOX, walker("bob", 1, 0)])
    assert outcome == {
        "junk": "invalid_video",
        "sent": 1,
        "stale": "stale_revision",
        "revision": 2,
        "partial": False,
        "ids": ["ann", "bob"],
        "width": 160,
        "names": ["a & b.mp4"],
        "gone": "unknown_video",
    }
