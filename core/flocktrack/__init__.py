"""Visual object tracking on ordinary CPUs: arrays in, estimates out."""

from flocktrack import errors
from flocktrack.box import MIN_SIDE, Box
from flocktrack.errors import FlocktrackError
from flocktrack.estimate import Estimate, MemberReport, Status
from flocktrack.fingerprint import code_fingerprint
from flocktrack.following.selector import Selector
from flocktrack.frame import Frame
from flocktrack.group import MAX_SKIPPED, Group
from flocktrack.member import Member, Sighting
from flocktrack.members import register_member
from flocktrack.presets import TrackerInfo, resolve, trackers
from flocktrack.runtime import use_one_thread, warm_up
from flocktrack.snapshot import MAX_OBJECT_BYTES
from flocktrack.threads import use_threads
from flocktrack.tracker import Tracker, create, restore

__version__ = "0.1.0"

__all__ = [
    "MAX_OBJECT_BYTES",
    "MAX_SKIPPED",
    "MIN_SIDE",
    "Box",
    "Estimate",
    "FlocktrackError",
    "Frame",
    "Group",
    "Member",
    "MemberReport",
    "Selector",
    "Sighting",
    "Status",
    "Tracker",
    "TrackerInfo",
    "code_fingerprint",
    "create",
    "errors",
    "register_member",
    "resolve",
    "restore",
    "trackers",
    "use_one_thread",
    "use_threads",
    "warm_up",
]
