"""Video files."""

import bisect
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import av

from flocktrack_service.errors import InvalidInput
from flocktrack_service.media.footage.base import Events, Footage, Shot
from flocktrack_service.media.footage.containers import Demuxer, check_has_video
from flocktrack_service.media.footage.decoding import Decoder, NeedsOneThread
from flocktrack_service.media.footage.playback import Place, Playback

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".wmv"}
_PLACES_APART = 12
"""Frames, at least. In some videos every frame is a keyframe."""


class Video(Footage):
    """A video file. Frames are counted as they decode, whatever the container declares."""

    def __init__(self, path: Path, threads: int = 1) -> None:
        """`threads` decode it, as long as it is sound; 0 is one per core."""
        super().__init__(str(path), (path,))
        self._path, self._threads = path, threads
        self.places: list[Place] = []
        """Keyframes of the codec that have been met, to which it can seek."""
        with self._open() as container:
            self.rate = float(Decoder(Demuxer(container)).rate or self.rate)
            seconds = (container.duration or 0) / av.time_base
            self.expected = container.streams.video[0].frames or round(seconds * self.rate) or None

    def _open(self) -> av.container.InputContainer:
        try:
            # An absolute path, so that FFmpeg takes no part of the name for a protocol.
            container = av.open(str(self._path.absolute()), metadata_errors="replace")
        except av.FFmpegError as error:
            raise InvalidInput(
                f"cannot read {self._path} as a video: {error.strerror}{self._hint()}"
            ) from None
        check_has_video(container, str(self._path))
        return container

    def _hint(self) -> str:
        unindexed = self._path.suffix.lower() in (".mp4", ".m4v", ".mov") and self._path.is_file()
        return "; if it is cut short, it has lost the index at its end" * unindexed

    def _events(self, start: int, stop: int | None) -> Events:
        try:
            for event in self._play(start, stop):
                yield event
                start = event.frame + 1 if isinstance(event, Shot) else start
        except NeedsOneThread:
            self._threads = 1
            yield from self._play(start, stop)

    def _play(self, start: int, stop: int | None) -> Events:
        """From the last place before `start` if a seek finds it, and else counting from the beginning."""
        index = bisect.bisect_right(self.places, start, key=lambda place: place.frame) - 1
        # Without an index, as in MPEG-TS, a seek lands just past its mark. Aiming one place earlier finds it.
        for aim in [*self.places[index - 1 : index + 1][::-1], None] if index > 0 else [None]:
            with self._open() as container:
                playback = Playback(Decoder(Demuxer(container, self._path), self._threads))
                places = self._remembered(playback.places(aim and self.places[index]))
                if aim:
                    if not (_seek(container, aim) and (first := next(places, None))):
                        continue
                    places = itertools.chain([first], places)
                for event in playback.events(places, start, stop):
                    self.pixel_aspect = playback.pixel_aspect
                    yield event
                yield from playback.ending(self.name, stop)
                return

    def _remembered(
        self, places: Iterable[tuple[Place, av.VideoFrame]]
    ) -> Iterator[tuple[Place, av.VideoFrame]]:
        for place, frame in places:
            if not self.places or (frame.key_frame and place.frame >= self.places[-1].frame + _PLACES_APART):
                self.places.append(place)
            yield place, frame


def _seek(container: av.container.InputContainer, place: Place) -> bool:
    stamp, _ = place.identity
    if stamp is None or place.stamp is None:
        return False
    try:
        container.seek(stamp, stream=container.streams.video[0])
    except av.FFmpegError:
        return False
    return True
