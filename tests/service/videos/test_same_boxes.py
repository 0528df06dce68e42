"""The command and the service are one engine."""

import re
import subprocess
import sys

import pytest

from flocktrack_toolkit.cli import main
from tests.service.servers import ROOT
from tests.service.videos.calls import put, upload, walker
from tests.toolkit.clips import WALK, text, write_clip


@pytest.mark.parametrize("tracker", ["fot", "classic"])
def test_the_command_and_the_service_write_the_same_files(server, tmp_path, monkeypatch, tracker):
    monkeypatch.chdir(tmp_path)
    video = write_clip(tmp_path / "walk.mp4", ticks=[frame * 40 + frame**2 for frame in range(40)])
    ann, bob = walker("ann", 0, 5, 22, 35, label="left"), walker("bob", 1, 0, 34, label="right")
    bob["keyframes"].append({"frame": 28, "box": None})
    lines = [
        f"{key['frame']},{one['id']},{one['label']},{text(key['box'])}\n"
        for one in (ann, bob)
        for key in one["keyframes"]
    ]
    (tmp_path / "boxes.csv").write_text("".join(["frame,id,label,x,y,width,height\n", *lines]))
    path = upload(server.http, video.read_bytes(), name="walk.mp4")
    put(server.http, path, ann, bob, tracker=tracker, backwards=True).raise_for_status()

    for format, name in {"csv": "out.csv", "cvat": "out.xml", "coco": "out.json"}.items():
        command = f"flocktrack track walk.mp4 --boxes boxes.csv --backwards --tracker {tracker} --out {name}"
        monkeypatch.setattr(sys, "argv", command.split())
        with pytest.raises(SystemExit) as ended:
            main()
        assert not ended.value.code
        served = server.http.get(f"{path}/tracks?format={format}&wait=250", timeout=280)
        assert served.content == (tmp_path / name).read_bytes()
    assert (tmp_path / "out.csv").read_text().count(",tracking,") > 60


def test_the_readmes_two_lines_go_from_a_file_to_its_tracks(server, tmp_path):
    write_clip(tmp_path / "flocktrack-demo" / "clip.mp4")
    [lines] = re.findall(r"```sh\n(ID=.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    lines = lines.replace(":8000", f":{server.port}").replace("272,180,96,120", text(WALK.box()))
    subprocess.run(["sh", "-ec", f"export no_proxy=127.0.0.1\n{lines}"], cwd=tmp_path, check=True)
    assert (tmp_path / "tracks.csv").read_text().count(",tracking,") == len(WALK)
