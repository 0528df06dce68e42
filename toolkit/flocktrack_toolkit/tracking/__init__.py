"""Following drawn boxes through a video, an image folder or a camera."""

from flocktrack_service.media.footage import Incident, open_source
from flocktrack_toolkit.tracking.engines import Server
from flocktrack_toolkit.tracking.marks import Mark
from flocktrack_toolkit.tracking.run import Stretch, Tracks, track

__all__ = ["Incident", "Mark", "Server", "Stretch", "Tracks", "open_source", "track"]
