import json
import os

import pytest

import flocktrack
from tests.toolkit.clips import WALK, text, write_clip

FIRST = text(WALK.box())


@pytest.fixture
def track_all(command, tmp_path):
    for name in ("monday/cam.mp4", "tuesday/cam.mp4"):
        write_clip(tmp_path / "footage" / name)

    def run(*rows, jobs=1, tracker="fot"):
        (tmp_path / "footage" / "all.csv").write_text("\n".join(["video,frame,id,x,y,width,height", *rows]))
        return command(
            "track", "--boxes", "footage/all.csv", "--out", "out", "--jobs", jobs, "--tracker", tracker
        )

    return run


def outputs(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*.*"))


def test_bad_videos_are_named_and_the_others_are_tracked_and_recorded(track_all, tmp_path):
    (tmp_path / "footage" / "junk.mp4").write_bytes(b"junk")
    torn = write_clip(tmp_path / "footage" / "torn.mkv")
    os.truncate(torn, torn.stat().st_size // 2)
    names = ["junk.mp4", "monday/cam.mp4", "gone.mp4", "torn.mkv", "tuesday/cam.mp4"]
    ran = track_all(*(f"{name},0,a,{FIRST}" for name in names), jobs=2, tracker="auto")
    assert ran.code == 1
    assert "2 tracked, 0 already done, 3 failed" in ran.err
    assert "not tracked: junk.mp4, gone.mp4, torn.mkv" in ran.err
    assert "What was tracked is in out/torn.csv.partial" in ran.err
    assert outputs(tmp_path / "out") == [
        "monday/cam.csv", "monday/cam.run.json", "torn.csv.partial", "tuesday/cam.csv", "tuesday/cam.run.json"
    ]  # fmt: skip
    record = json.loads((tmp_path / "out/monday/cam.run.json").read_text())
    assert (record["version"], record["tracker"]) == (flocktrack.__version__, flocktrack.resolve("auto"))
    assert (tmp_path / "out/monday/cam.csv").read_text().count("\nmonday/cam.mp4,") == record["frames"] == 40


def test_a_second_run_tracks_only_what_is_missing_or_changed(track_all, tmp_path):
    monday, tuesday = f"monday/cam.mp4,0,a,{FIRST}", f"tuesday/cam.mp4,0,a,{FIRST}"
    assert "2 tracked, 0 already done" in track_all(monday, tuesday).err
    assert "0 tracked, 2 already done" in track_all(tuesday, monday).err
    assert "1 tracked, 1 already done" in track_all(monday, tuesday, f"monday/cam.mp4,9,a,{FIRST}").err
    (tmp_path / "out/tuesday/cam.csv").unlink()
    assert "2 tracked, 0 already done" in track_all(monday, tuesday).err
    assert "2 tracked, 0 already done" in track_all(monday, tuesday, tracker="fot:placement=grid").err


def test_a_later_run_on_fewer_videos_writes_to_the_same_places(track_all, tmp_path):
    track_all(f"monday/cam.mp4,0,a,{FIRST}")
    track_all(f"tuesday/cam.mp4,0,a,{FIRST}")
    assert [name for name in outputs(tmp_path / "out") if "csv" in name] == [
        "monday/cam.csv",
        "tuesday/cam.csv",
    ]


def test_every_row_is_checked_against_its_video_before_anything_is_tracked(track_all, tmp_path):
    ran = track_all(
        f"monday/cam.mp4,0,a,{FIRST}", "tuesday/cam.mp4,0,a,900,0,30,30", f"tuesday/cam.mp4,77,b,{FIRST}"
    )
    assert ran.code == 1
    assert "line 3: box (x=900" in ran.err
    assert "line 4: tuesday/cam.mp4 ends before frame 77" in ran.err
    assert not (tmp_path / "out").exists()
