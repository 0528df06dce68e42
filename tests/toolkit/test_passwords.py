"""No output or message shows a password, however it is written into an address."""

import base64
import logging
import socket

import pytest

from flocktrack_service.addresses import public_name
from flocktrack_service.client import Client, ServiceError
from flocktrack_toolkit.errors import EXPECTED
from flocktrack_toolkit.tracking import Server, track
from tests.toolkit.cameras import FakeCamera
from tests.toolkit.clips import WALK, text

BOX = "--box", text(WALK.box()), "--tracker", "fot"
PASSWORDS = [f"top{mark}secret" for mark in "#/?[]@: "]


@pytest.fixture
def nobody():
    """A host and port on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


def assert_hidden(message):
    assert message
    assert "top" not in message
    assert "secret" not in message


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("rtsp://user:pass@cam:554/live?token=pass", "rtsp://cam:554"),
        ("rtsp://cam/user=admin_password=pass_channel=1.sdp", "rtsp://cam"),
        ("http://user:p[a@ss@[::1]:80/", "http://[::1]:80"),
        ("rtsp://user:123/pass@cam/", "rtsp://…"),
        ("rtsp://user:pa@ss#word@cam/", "rtsp://…"),
        ("http://cam/video?password=pa@ss", "http://…"),
        ("rtsp://user:pass", "rtsp://…"),
        ("user:pass@cam/live", "cam"),
    ],
)
def test_an_address_is_shown_as_its_host_if_that_is_certain(address, name):
    assert public_name(address) == name


@pytest.mark.parametrize("password", PASSWORDS)
@pytest.mark.parametrize("scheme", ["rtsp://", "https://", "rtmp://", "rtsp:/", ""])
def test_errors_about_a_camera_hide_its_password(command, tmp_path, nobody, scheme, password):
    url = f"{scheme}user:{password}@{nobody}/live"
    (tmp_path / "b.csv").write_text(f"video,frame,id,x,y,width,height\n{url},0,a,1,2,30,40\n")
    for arguments in (
        ["track", url, *BOX],
        ["track", "other.mp4", "--boxes", "b.csv"],
        ["track", "--boxes", "b.csv", "--out", "out"],
        ["demo", url, *BOX],
    ):
        ran = command(*arguments)
        assert ran.code == 1
        assert_hidden(ran.err)
    with pytest.raises(EXPECTED) as raised:
        track(url, {"a": WALK.box()}, tracker="fot")
    assert_hidden(str(raised.value))


@pytest.mark.parametrize("password", [*PASSWORDS, "top\\'secret"])
@pytest.mark.parametrize("scheme", ["rtsp://", ""])
def test_errors_about_usage_hide_a_password(command, nobody, scheme, password):
    url = f"{scheme}user:{password}@{nobody}/live"
    for arguments in (
        ["track", "other.mp4", url],
        ["track", "--jobs", url],
        ["track", f"--format={url}"],
        ["models", url],
        [url],
        ["track", "other.mp4", *f"rtsp://user:top very secret@{nobody}/live".split()],
    ):
        ran = command(*arguments)
        assert ran.code == 2
        assert_hidden(ran.err)


@pytest.mark.parametrize("password", PASSWORDS)
@pytest.mark.parametrize("scheme", ["http://", "ftp://", ""])
def test_errors_and_logs_about_a_server_hide_its_password(caplog, nobody, scheme, password):
    url = f"{scheme}user:{password}@{nobody}"
    with caplog.at_level(logging.INFO), pytest.raises(EXPECTED) as raised, Client(url, timeout=0.1) as client:
        client.create("fot")
    assert_hidden(str(raised.value) + caplog.text + repr(Server(url)))


def test_a_servers_password_is_sent_but_not_logged(caplog):
    proxy = FakeCamera("http", [WALK[0]])
    with (
        caplog.at_level(logging.INFO),
        pytest.raises((ServiceError, ValueError)),
        Client(proxy.url, timeout=5) as client,
    ):
        client.create("fot")
    assert f"Basic {base64.b64encode(b'user:secret').decode()}" in proxy.requests[0]
    assert proxy.name in caplog.text
    assert "secret" not in caplog.text


def test_a_cameras_rows_can_be_given_back_as_its_boxes(command, tmp_path):
    fake = FakeCamera("http", WALK)
    (tmp_path / "b.csv").write_text(
        f"video,frame,id,x,y,width,height\n{fake.name}/cam,0,a,{text(WALK.box())}\n"
    )
    assert command("track", fake.url, "--boxes", "b.csv", "--tracker", "fot", "--frames", "0-2").code == 0
