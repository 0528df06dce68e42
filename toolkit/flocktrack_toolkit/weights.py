"""Installing NanoTrack's weights, from their author's repository or from a folder."""

import hashlib
import tempfile
from collections.abc import Mapping
from pathlib import Path

import httpx
from socksio import SOCKSError

from flocktrack import models
from flocktrack_toolkit.errors import InvalidInput
from flocktrack_toolkit.files import make_folder

COMMIT = "248663fde6bf7c40190cf10ee396d5662919ecd3"
SOURCE = f"https://raw.githubusercontent.com/HonglinChu/SiamTrackers/{COMMIT}/NanoTrack/models/nanotrackv2"
CHECKSUMS = {
    models.BACKBONE: "530bdd0cd00f19afab79a863e71ba71e3312395a5dc9151af675082bdaaa2fc4",
    models.HEAD: "0d8c0637be849f092cc7236cae02e55c8b9455ebe37ba50601d6115db4247cd9",
}
MAX_FILE_BYTES = 8 << 20


def install(
    folder: Path | None = None, source: str = SOURCE, checksums: Mapping[str, str] = CHECKSUMS
) -> bool:
    """Put the weights in `models.folder()`. Returns False if they were there already.

    Both files are checked before either is written, and each appears whole or not at all.
    """
    target = models.folder()
    if all(_holds(target / name, checksum) for name, checksum in checksums.items()):
        return False
    contents = {
        name: _find(folder, name, checksum) if folder else _download(f"{source}/{name}", checksum)
        for name, checksum in checksums.items()
    }
    make_folder(target, "set FLOCKTRACK_MODELS to another folder, now and when you track")
    with tempfile.TemporaryDirectory(dir=target) as staging:
        for name, content in contents.items():
            Path(staging, name).write_bytes(content)
        for name in contents:
            Path(staging, name).replace(target / name)
    return True


def _matches(content: bytes | bytearray, checksum: str) -> bool:
    return hashlib.sha256(content).hexdigest() == checksum


def _holds(file: Path, checksum: str) -> bool:
    return file.is_file() and file.stat().st_size <= MAX_FILE_BYTES and _matches(file.read_bytes(), checksum)


def _find(folder: Path, name: str, checksum: str) -> bytes:
    """By content, since the author's repository has other versions under the same names."""
    if not folder.is_dir():
        raise InvalidInput(f"{folder} is not a folder")
    for file in folder.rglob("*.onnx"):
        if _holds(file, checksum):
            return file.read_bytes()
    raise InvalidInput(f"no .onnx file under {folder} is NanoTrack v2's {name} (SHA-256 {checksum})")


def _download(url: str, checksum: str) -> bytes:
    content = bytearray()
    try:
        with httpx.stream(
            "GET", url, follow_redirects=True, timeout=httpx.Timeout(30, connect=5)
        ) as response:
            for chunk in response.raise_for_status().iter_bytes():
                content += chunk
                if len(content) > MAX_FILE_BYTES:
                    break
    # httpx raises these two when the proxy variables are not usable, in words that may quote a password.
    except (ValueError, httpx.InvalidURL):
        reason = "HTTPS_PROXY, HTTP_PROXY and ALL_PROXY must be http://, https:// or socks5:// addresses"
    except (httpx.HTTPError, SOCKSError, OSError) as error:
        reason = str(error).splitlines()[0] if str(error) else type(error).__name__
    else:
        if _matches(content, checksum):
            return bytes(content)
        raise InvalidInput(f"{url} does not have the expected SHA-256 {checksum}; nothing was installed")
    raise InvalidInput(
        f"cannot download {url}: {reason}; "
        f"fetch {' and '.join(CHECKSUMS)} from that folder another way, and use --from DIR"
    )
