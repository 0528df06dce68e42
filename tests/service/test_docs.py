import re
import zipfile

from flocktrack.scenes import READY
from flocktrack_service.errors import ErrorCode
from flocktrack_service.settings import Settings
from tests.service.servers import ROOT
from tests.toolkit.clips import write_clip


def page(name):
    return (ROOT / "docs" / name).read_text()


def test_every_error_code_and_setting_is_documented():
    assert [code for code in ErrorCode if f"`{code}`" not in page("protocol.md")] == []
    assert [name for name in Settings.model_fields if f"`{name}`" not in page("deployment.md")] == []


def test_the_clients_examples_run(server, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_clip(tmp_path / "clip.mp4", READY["shake"])
    *examples, own_server = re.findall(r"```python\n(.*?)```", page("client.md"), re.DOTALL)
    code = "\n".join(examples).replace("http://127.0.0.1:8000", server.url)
    exec(code.replace("Client()", f"Client({server.url!r})"), {})
    compile(own_server, "client.md", "exec")
    printed = capsys.readouterr().out
    assert "119 Box(" in printed
    assert "['ball', 'late']\n['late']\n" in printed
    assert "data.yaml" in zipfile.ZipFile(tmp_path / "dataset.zip").namelist()
