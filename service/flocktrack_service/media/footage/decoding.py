"""Packets to frames, going on past damage and counting the frames that it cost."""

import statistics
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import av
from av.format import Flags

from flocktrack_service.media.footage.containers import Demuxer, Packet

_MOST_REORDERED = 16
"""How far a frame can be from its packet's place, in H.264 and HEVC."""
_LONGEST_HOLE = 10_000
"""Frames. A longer one is a damaged stamp."""


class NeedsOneThread(Exception):
    """Threads report damage late or not at all, and lose the frames that follow it near the end."""


class Decoded(NamedTuple):
    frame: av.VideoFrame
    stamp: int | None
    """When it is shown, in the stream's time base, if that is known."""
    position: int | None
    """Its packet's place in the file."""
    missed: int
    """How many frames were lost just before it."""


@dataclass
class _Sent:
    """A packet whose frame has not come out. Sound ones may have none: a second field, a hidden frame."""

    stamp: int | None
    position: int | None
    suspect: bool = False
    """It failed, or was decoded beside one that did. Without a frame, it counts as a lost one."""
    near_loss: bool = False
    """Packets beside it are gone, so only the time can say how many."""


class Decoder:
    """Iterate once. Then `missed_at_end`, `is_cut` and `failure` say how the stream ended."""

    def __init__(self, demuxer: Demuxer, threads: int = 1) -> None:
        """`threads` decode it; 0 is one per core. Unless it is 1, damage raises `NeedsOneThread`."""
        self.demuxer, self._threaded = demuxer, threads != 1
        self._stream, format = demuxer.stream, demuxer.format
        self._codec = self._stream.codec_context
        self._codec.thread_type, self._codec.thread_count = "AUTO", threads
        if self._threaded:
            # Threads do not always mark a frame that they have patched up, so have them fail on it.
            self._codec.options |= {"err_detect": "explode"}
        flags = Flags(format.flags)
        self.has_stamps = not (Flags.no_timestamps in flags or format.name.endswith(("image2", "_pipe")))
        """Otherwise FFmpeg makes them up, at 25 a second."""
        self.stamps_restart = Flags.ts_discont in flags or format.name == "rtsp"
        # These formats stamp packets in the order of decoding: a frame is shown when a packet pushes it out.
        self._by_order = not self.has_stamps or (format.name in ("avi", "asf") and self._codec.has_b_frames)
        # A broadcast may be joined anywhere. What comes before its first keyframe is no damage.
        self._joined = self.has_stamps and not self.stamps_restart
        self._sent: list[_Sent] = []
        self._given_up: deque[int | None] = deque(maxlen=4 * _MOST_REORDERED)
        self._last_stamp: int | None = None
        self._intervals: deque[int] = deque(maxlen=9)
        self.missed_at_end, self.is_cut = 0, False
        self.failure: av.FFmpegError | None = None

    @property
    def rate(self) -> Fraction | None:
        """Frames per second, if the container or the codec says."""
        if not self.has_stamps:
            return self._codec.framerate or None
        return self._stream.average_rate or self._stream.guessed_rate or None

    @property
    def period(self) -> Fraction:
        """A frame's usual length, in the stream's time base."""
        if self._intervals:
            # The stated rate is a guess for a camera, and a mean for a variable rate.
            return Fraction(statistics.median_low(self._intervals))
        return 1 / ((self.rate or Fraction(30)) * (self._stream.time_base or 1))

    def __iter__(self) -> Iterator[Decoded]:
        suspect, near_loss, ends_damaged = False, 0, False
        for packet, lost in self._packets():
            if lost or (ends_damaged and not self.demuxer.shows_losses):
                self._note_loss()
                near_loss = _MOST_REORDERED if self._codec.has_b_frames else 2
            self._joined |= packet.is_keyframe
            if self._by_order and packet.dts is not None:
                packet.pts = packet.dts
            sent = _Sent(packet.pts, packet.pos, near_loss=near_loss > 0)
            frames, near_loss = self._decode(packet), near_loss - 1
            # By order, nothing tells which of the later packets gave no frame.
            suspect = sent.suspect = frames is None or (
                suspect and not packet.is_keyframe and not self._by_order
            )
            if frames is None and not self._by_order:
                for waiting in self._sent[-_MOST_REORDERED:]:
                    waiting.suspect = True
            ends_damaged = frames is None or any(frame.is_corrupt for frame in frames)
            self._joined |= bool(frames)
            if self._joined and not packet.is_discard and (self._by_order or packet.pts is not None):
                self._sent.append(sent)
            yield from self._placed(frames or [])
        frames = self._decode(None) or []
        self.is_cut = self.demuxer.is_cut(ends_damaged or any(frame.is_corrupt for frame in frames))
        if self.is_cut:
            self._note_loss()
        yield from self._placed(frames)
        if self._sent and self._threaded:
            raise NeedsOneThread
        self.missed_at_end = sum(sent.suspect for sent in self._sent)

    def _packets(self) -> Iterator[tuple[Packet, bool]]:
        try:
            yield from self.demuxer
        except av.FFmpegError as error:
            self.failure = error

    def _decode(self, packet: "Packet | None") -> list[av.VideoFrame] | None:
        """None if it fails."""
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            frames = None
        if self._threaded and self._joined and (frames is None or any(frame.is_corrupt for frame in frames)):
            raise NeedsOneThread
        return frames

    def _note_loss(self) -> None:
        for sent in self._sent[-_MOST_REORDERED:]:
            sent.near_loss = True

    def _placed(self, frames: list[av.VideoFrame]) -> Iterator[Decoded]:
        # After a lost keyframe, a decoder may give out a frame when later ones have taken its place.
        return (self._place(frame) for frame in frames if frame.pts not in self._given_up)

    def _place(self, frame: av.VideoFrame) -> Decoded:
        passed, own = self._take_by_order(frame) if self._by_order else self._take_by_stamp(frame)
        missed = sum(sent.suspect for sent in passed)
        # An interlaced frame may be two packets.
        by_time = any(sent.near_loss for sent in (*passed, own)) or (missed and frame.interlaced_frame)
        if self.has_stamps and own.stamp is not None and self._last_stamp is not None:
            interval = own.stamp - self._last_stamp
            if by_time and interval < _LONGEST_HOLE * self.period:
                missed = max(0, round(interval / self.period) - 1)
            elif interval > 0 and not missed:
                self._intervals.append(interval)
        if missed and not self._by_order:
            self._given_up.extend(sent.stamp for sent in passed)
        self._last_stamp = own.stamp
        if not self._by_order:
            return Decoded(frame, own.stamp, own.position, missed)
        # Beside damage, the packet that pushes a frame out comes too late.
        sound = self.has_stamps and not any(sent.suspect or sent.near_loss for sent in (own, *self._sent))
        return Decoded(frame, frame.dts if sound else None, None, missed)

    def _take_by_stamp(self, frame: av.VideoFrame) -> tuple[list[_Sent], _Sent]:
        """The packets that were due before this frame and gave none, and its own."""
        if (stamp := frame.pts) is None:
            return [], _Sent(None, None)
        passed = [sent for sent in self._sent if (sent.stamp or 0) < stamp]
        own = next((sent for sent in self._sent if sent.stamp == stamp), _Sent(stamp, None))
        self._sent = [sent for sent in self._sent if (sent.stamp or 0) > stamp]
        return passed, own

    def _take_by_order(self, frame: av.VideoFrame) -> tuple[list[_Sent], _Sent]:
        # `frame.dts` is of the packet that pushed it out. Only the codec's delay can wait before that.
        silent, passed = -self._codec.reorder_depth, []
        if frame.dts:
            silent += sum(not sent.suspect and (sent.stamp or 0) < frame.dts for sent in self._sent)
        while self._sent and (self._sent[0].suspect or silent > 0):
            passed.append(self._sent.pop(0))
            silent -= not passed[-1].suspect
        return passed, self._sent.pop(0) if self._sent else _Sent(None, None)
