"""The one engine that turns a video's keyframes into tracks."""

from flocktrack.keyframes.review import ReviewItem
from flocktrack_service.videos.engine import Step, compute
from flocktrack_service.videos.export import ExportOptions, export
from flocktrack_service.videos.keyframes import Keyframe, Keyframes, LabelledObject
from flocktrack_service.videos.timeline import Timeline, survey
from flocktrack_service.videos.trackers import LocalTracker
from flocktrack_service.videos.tracks import Progress, TrackedFrame, Tracks

__all__ = [
    "ExportOptions",
    "Keyframe",
    "Keyframes",
    "LabelledObject",
    "LocalTracker",
    "Progress",
    "ReviewItem",
    "Step",
    "Timeline",
    "TrackedFrame",
    "Tracks",
    "compute",
    "export",
    "survey",
]
