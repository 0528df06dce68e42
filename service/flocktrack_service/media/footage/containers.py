"""A video's packets, and the signs that some are missing. FFmpeg steps over a hole or a cut in silence."""

import bisect
import io
import struct
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import BinaryIO, TypeAlias, cast

import av
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from flocktrack_service.errors import InvalidInput

Packet: TypeAlias = "av.Packet[VideoStream]"

_MP4, _MATROSKA, _AVI, _TS = "mov,mp4,m4a,3gp,3g2,mj2", "matroska,webm", "avi", "mpegts"
_MATROSKA_OVERHEAD = 128
"""More bytes than the headers between two of its packets take."""
_MATROSKA_SEGMENT = bytes.fromhex("18538067")
_AVI_CHUNK_HEADER = 8
_LENGTH_TOLERANCE_S = 0.1
_LONGEST_GROUP = 600
"""Packets from one keyframe to the next."""


def check_has_video(container: av.container.InputContainer, name: str) -> None:
    """Closes it if not."""
    videos = container.streams.video
    # FFmpeg would show a text file as a video of a terminal.
    if not videos or not videos[0].codec_context or container.format.name == "tty":
        container.close()
        raise InvalidInput(f"{name} holds no video that can be decoded")


class Demuxer:
    """Iterating gives each video packet, and whether data was lost beside it."""

    def __init__(
        self, container: av.container.InputContainer, path: Path | None = None, closed: Event | None = None
    ) -> None:
        """With the `path` of its file, more cuts are found. Another thread can end it by setting `closed`."""
        self.stream = container.streams.video[0]
        self.format = container.format
        self.shows_losses = self.format.name in (_MP4, _MATROSKA, _AVI)
        """In other formats, damage may have taken whole packets with it unseen."""
        self._container, self._path, self._closed = container, path, closed
        self._last_group: deque[Packet] = deque(maxlen=_LONGEST_GROUP * (self.format.name == _TS))
        self._last_is_partial = False
        self._position, self._bytes_read, self._seconds_read = 0, 0, 0.0
        self._chunks_lost = 0

    def __iter__(self) -> Iterator[tuple[Packet, bool]]:
        lost = False
        for packet in cast(Iterator[Packet], self._container.demux()):
            if self._closed and self._closed.is_set():
                return
            if not packet.size:
                continue
            is_video = packet.stream_index == self.stream.index
            lost |= is_video and self._realign(packet)
            lost |= self._advance(packet)
            if is_video:
                self._last_is_partial = packet.is_corrupt
                if packet.is_keyframe:
                    self._last_group.clear()
                self._last_group.append(packet)
                yield packet, lost or packet.is_corrupt
                lost = False

    def _advance(self, packet: Packet) -> bool:
        """Whether bytes were stepped over, as they are up to the next cluster after damage in Matroska."""
        if packet.pts is not None:
            end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
            self._seconds_read = max(self._seconds_read, end)
        position, expected = packet.pos or 0, self._bytes_read
        # Laced packets share a position, and transparency is stored beside its packet.
        self._bytes_read = (expected if position == self._position else position) + packet.size
        self._bytes_read += packet.get_sidedata("matroska_block_additional").data_size
        self._position = position
        return self.format.name == _MATROSKA and 0 < expected < position - _MATROSKA_OVERHEAD

    def _realign(self, packet: Packet) -> bool:
        """FFmpeg times AVI by counting the chunks that it finds. The index also knows those it missed."""
        if self.format.name != _AVI or packet.pos is None or packet.dts is None:
            return False
        entries, chunk, before = self.stream.index_entries, packet.pos - _AVI_CHUNK_HEADER, self._chunks_lost
        place = bisect.bisect_left(entries, chunk, key=lambda entry: entry.pos)
        if place < len(entries) and entries[place].pos == chunk:
            self._chunks_lost = entries[place].timestamp - packet.dts
        packet.pts = packet.dts = packet.dts + self._chunks_lost
        return self._chunks_lost > before

    def ends_early(self) -> bool:
        """Whether the packets ended before the length that the header states."""
        if self.format.name not in (_MATROSKA, "flv") or not self._container.duration:
            return False
        # The last frame's own length may be unknown.
        tolerance = _LENGTH_TOLERANCE_S + 1 / (self.stream.guessed_rate or 1)
        return self._container.duration / av.time_base - self._seconds_read > tolerance

    def is_cut(self, ends_damaged: bool) -> bool:
        """Ask after the last packet. Where nothing states a length, a damaged end is the only sign."""
        name, size = self.format.name, self._container.size
        if self._last_is_partial:
            return True
        if name == _MP4:
            return any(size and entry.pos + entry.size > size for entry in self.stream.index_entries[-1:])
        if name == "yuv4mpegpipe":
            return self._bytes_read < (size or 0)
        if ends_damaged and not self.shows_losses:
            return True
        if not (self._path and size and name in _OVERRUNS):
            return self.ends_early()
        with self._path.open("rb") as file:
            return _OVERRUNS[name](file, size) or (name == _TS and self._ends_inside_a_frame(file, size))

    def _ends_inside_a_frame(self, file: BinaryIO, size: int) -> bool:
        """Decoders take half a frame without complaint. But then the picture depends on what follows it."""
        file.seek(size - 188 + 3)
        is_padded = file.read(1)[0] & 0x20  # As a frame's last piece nearly always is.
        if is_padded or not self._last_group:
            return False
        *packets, last = map(bytes, self._last_group)
        one, other = (self._checksum([*packets, last + junk * 256]) for junk in (b"\x55", b"\xcc"))
        # A cut in the frame's headers leaves no picture at all.
        return one != other or one == self._checksum(packets)

    def _checksum(self, packets: list[bytes]) -> int:
        codec, checksum = av.CodecContext.create(self.stream.codec_context.codec), 0
        codec.extradata, codec.thread_count = self.stream.codec_context.extradata, 1
        for packet in (*map(av.Packet, packets), None):
            with suppress(av.FFmpegError):
                for frame in cast(VideoCodecContext, codec).decode(packet):
                    checksum = zlib.crc32(frame.to_ndarray(format="gray").tobytes(), checksum)
        return checksum


def _matroska_overruns(file: BinaryIO, size: int) -> bool:
    """Elements are an id and a length. One that was written live has no length, and is stepped into."""
    while file.tell() < size:
        id, number = _ebml_number(file), _ebml_number(file)
        if id is None or number is None:
            # Before the end, that is damage or padding.
            return file.tell() == size and id is not None
        unknown = (1 << 7 * len(number)) - 1
        if (length := int.from_bytes(number) & unknown) != unknown:
            if file.tell() + length > size:
                return True
            if id == _MATROSKA_SEGMENT and length:
                return False
            file.seek(length, io.SEEK_CUR)
    return False


def _ebml_number(file: BinaryIO) -> bytes | None:
    """Its leading zero bits say how many more bytes it has."""
    first = file.read(1)
    if not any(first):
        return None
    more = 8 - first[0].bit_length()
    return first + rest if len(rest := file.read(more)) == more else None


def _avi_overruns(file: BinaryIO, size: int) -> bool:
    """A long AVI is several RIFF chunks. One that was written to a pipe has no length."""
    while len(header := file.read(_AVI_CHUNK_HEADER)) == _AVI_CHUNK_HEADER:
        kind, length = struct.unpack("<4sI", header)
        if kind != b"RIFF" or length == 0xFFFFFFFF:
            return False
        if file.seek(length, io.SEEK_CUR) > size:
            return True
    return False


def _transport_stream_overruns(file: BinaryIO, size: int) -> bool:
    """Its packets have one of three lengths, and a sync byte in a fixed place."""
    file.seek(max(0, size - 3 * 204))
    tail = file.read()
    return not any(
        set(tail[-sync::-length]) == {0x47} for length, sync in ((188, 188), (192, 188), (204, 204))
    )


def _jpeg_overruns(file: BinaryIO, size: int) -> bool:
    file.seek(max(0, size - 4096))
    return not file.read().rstrip(b"\0\r\n").endswith(b"\xff\xd9")


_OVERRUNS: dict[str, Callable[[BinaryIO, int], bool]] = {
    _MATROSKA: _matroska_overruns,
    _AVI: _avi_overruns,
    _TS: _transport_stream_overruns,
    "mjpeg": _jpeg_overruns,
    "jpeg_pipe": _jpeg_overruns,
}
