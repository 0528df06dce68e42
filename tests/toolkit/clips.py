"""Small labelled footage on disk."""

from fractions import Fraction

import av
import cv2

from flocktrack.scenes import Scene, Target, line

WALK = Scene(
    40,
    [Target(line((40, 35), (2, 0)), (32, 32)), Target(line((125, 88), (-2, 0)), (32, 32), look=1)],
    size=(160, 120),
)


def text(box):
    return ",".join(f"{value:g}" for value in box) if box else "nan,nan,nan,nan"


def write_clip(
    path,
    pictures=WALK,
    ticks=None,
    codec="libx264",
    pixel_format="yuv420p",
    rotation=None,
    rate=25,
    pixel_aspect=None,
    **options,
):
    """`ticks` are the frames' times in milliseconds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate, {"g": "7", "crf": "12"}, pix_fmt=pixel_format)
        stream.height, stream.width = pictures[0].shape[:2]
        if ticks:
            stream.codec_context.time_base = Fraction(1, 1000)
        if pixel_aspect:
            stream.codec_context.sample_aspect_ratio = pixel_aspect
        if rotation:
            stream.set_display_rotation(*rotation[:1], hflip=rotation[1])
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, "bgr24" if picture.ndim == 3 else pixel_format)
            frame.pts, frame.time_base = (
                (ticks[index], Fraction(1, 1000)) if ticks else (index, Fraction(1, rate))
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def write_images(folder, pictures=WALK, name="{}.png"):
    folder.mkdir(parents=True, exist_ok=True)
    for number, picture in enumerate(pictures, 1):
        cv2.imwrite(str(folder / name.format(number)), picture)
    return folder


def write_sequence(folder, scene=WALK):
    write_clip(folder / "video.mp4", scene)
    (folder / "groundtruth.txt").write_text("".join(f"{text(box)}\n" for box in scene.truths()))
    return folder
