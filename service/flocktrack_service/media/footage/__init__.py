"""Frames from videos, images, cameras and generated scenes: numbered, timed and as displayed."""

from flocktrack_service.media.footage.base import Footage, Generated, Incident, Shot, Shots
from flocktrack_service.media.footage.folders import IMAGE_SUFFIXES, Images, files_in
from flocktrack_service.media.footage.opening import is_remote, open_footage, open_source, source_name
from flocktrack_service.media.footage.stills import decode_image, read_image
from flocktrack_service.media.footage.video import VIDEO_SUFFIXES, Video

__all__ = [
    "IMAGE_SUFFIXES",
    "VIDEO_SUFFIXES",
    "Footage",
    "Generated",
    "Images",
    "Incident",
    "Shot",
    "Shots",
    "Video",
    "decode_image",
    "files_in",
    "is_remote",
    "open_footage",
    "open_source",
    "read_image",
    "source_name",
]
