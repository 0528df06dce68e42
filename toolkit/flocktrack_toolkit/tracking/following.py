"""A job's frames as they become final: from recorded footage through the engine, or live from a camera."""

from collections.abc import Generator
from contextlib import closing
from typing import NamedTuple

from flocktrack import FlocktrackError
from flocktrack.keyframes.rows import ABSENT
from flocktrack_service.media.footage import Shot
from flocktrack_service.videos import TrackedFrame, Tracks, compute
from flocktrack_service.videos.pictures import Pictures
from flocktrack_service.videos.sweeps import PassWriter
from flocktrack_toolkit.errors import InvalidInput
from flocktrack_toolkit.runner import Advance
from flocktrack_toolkit.tracking.engines import Local, Remote
from flocktrack_toolkit.tracking.job import Job


class Followed(NamedTuple):
    tracked: TrackedFrame
    shot: Shot | None
    """Its picture, if that was asked for or is at hand."""


Following = Generator[Followed, None, None]


def recorded(job: Job, tracks: Tracks, with_pictures: bool, advance: Advance) -> Following:
    """Before an error is raised, the frames that are tracked but not final are given too."""
    footage, timeline = job.footage, tracks.timeline
    timeline.guide(footage)
    done, total, _ = tracks.progress(footage.expected)
    given, shown = job.start, 0
    with closing(Pictures(footage)) as pictures:
        try:
            with closing(compute(footage, tracks)) as steps:
                for step in steps:
                    for tracked in tracks.frames(given, step.settled):
                        given = tracked.frame + 1
                        yield Followed(tracked, pictures.shot(tracked.frame) if with_pictures else None)
                        advance(0)
                    done += step.tracked
                    before, shown = shown, (job.length or done) * min(done, total) // max(total, 1)
                    advance(shown - before)
        except (Exception, KeyboardInterrupt) as error:
            # Someone who has pressed Ctrl-C will not wait for pictures.
            with_pictures &= isinstance(error, Exception)
            for tracked in tracks.frames(given):
                if any(estimate is not ABSENT for estimate in tracked.estimates.values()):
                    yield Followed(tracked, pictures.shot(tracked.frame) if with_pictures else None)
            raise
        finally:
            footage.incidents = [
                incident._replace(
                    first=max(incident.first, job.start), last=min(incident.last, tracks.wanted.stop - 1)
                )
                for incident in timeline.incidents
                if incident.last >= job.start and incident.first < tracks.wanted.stop
            ]
    for frame in job.edits:
        if job.stop is None or frame < job.stop:
            timeline.require(frame, footage.name)


def live(job: Job, tracks: Tracks, engine: Local | Remote, advance: Advance) -> Following:
    """The objects are tracked as a group, and nothing waits for later frames. The passes serve the review."""
    boxes = {id: box for id, box in job.edits[job.start].items() if box}
    writers: dict[str, PassWriter] = {}
    due = job.start
    try:
        with engine.following_all() as update, closing(job.footage.read_ahead(job.start, job.stop)) as shots:
            for shot in shots:
                try:
                    estimates = (
                        update(shot.pixels, shot.frame - due, {})
                        if writers
                        else update(shot.pixels, 0, boxes)
                    )
                except FlocktrackError as error:
                    raise InvalidInput(f"frame {shot.frame}: {error}") from None
                for id, estimate in estimates.items():
                    if id in writers:
                        writers[id].fill(shot.frame - job.start)
                        writers[id].add(estimate)
                    else:
                        writers[id] = PassWriter(tracks.cache.file(tracks.first_pass(id)), estimate)
                tracks.timeline.note(due, shot.frame, shot.time_s)
                tracks.timeline.size, due = job.footage.size, shot.frame + 1
                estimates = {id: estimates.get(id, ABSENT) for id in job.ids}
                yield Followed(TrackedFrame(shot.frame, shot.time_s, estimates), shot)
                advance(1)
    except KeyboardInterrupt:
        # A camera has no other end.
        if not writers:
            raise
    tracks.timeline.frames = due
    tracks.timeline.require(job.start, job.footage.name)
    for writer in writers.values():
        writer.flush()
    for stretch in tracks.stretches():
        stretch.settle(due)
