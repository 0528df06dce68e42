"""Exports, read back by other people's parsers. Run by scripts/check-adapters."""

from dataclasses import replace
from pathlib import Path

import datumaro
import motmetrics
import pytest
import supervision
from pycocotools.coco import COCO

from flocktrack import Status
from flocktrack_toolkit.tracking import Mark, track
from tests.toolkit.clips import WALK, write_clip

SCENE = replace(WALK, light=lambda frame: not 10 <= frame < 20)
MARKS = [
    Mark(0, "007", WALK.box(), label="no"),
    Mark(3, '<b> & "é"', WALK.box(3, 1), label='é: "x"'),
    Mark(22, "007", WALK.box(22)),
    Mark(28, "007", None),
    Mark(25, "3", WALK.box(25, 1)),
]
LABELS = {"007": "no", '<b> & "é"': 'é: "x"', "3": "object"}


def exported(path):
    """The boxes by frame and id, without the absences."""
    tracks = track(write_clip(path.with_name("a.mp4"), SCENE), MARKS, tracker="fot", stop=35, out=path)
    estimates = {(frame, id): one for frame, found in tracks.frames.items() for id, one in found.items()}
    boxes = {key: pytest.approx(list(one.box), abs=0.011) for key, one in estimates.items() if one.box}
    assert 30 < len(boxes) < len(estimates) - 5
    return boxes


def test_datumaro_reads_the_same_boxes_and_absences_from_cvat(tmp_path):
    expected = exported(tmp_path / "annotations.xml")
    dataset = datumaro.Dataset.import_from(str(tmp_path / "annotations.xml"), "cvat")
    shapes = [(int(item.attributes["frame"]), shape) for item in dataset for shape in item.annotations]
    names = {0: "007", 1: '<b> & "é"', 2: "3"}
    keyed = {(frame, names[int(shape.attributes["track_id"])]): shape for frame, shape in shapes}
    assert {
        key: shape.get_bbox() for key, shape in keyed.items() if not shape.attributes["outside"]
    } == expected
    ends = {(frame + 1, id) for frame, id in expected} - expected.keys()
    assert {key for key, shape in keyed.items() if shape.attributes["outside"]} == ends
    assert keyed[3, names[1]].attributes["name"] == names[1]
    labels = dataset.categories()[datumaro.AnnotationType.label]
    assert {id: labels[shape.label].name for (_, id), shape in keyed.items()} == LABELS


def test_motmetrics_reads_the_same_boxes_and_absences_from_mot(tmp_path):
    expected = exported(tmp_path / "mot.txt")
    table = motmetrics.io.loadtxt(tmp_path / "mot.txt", fmt="mot15-2D")
    names = {1: "007", 2: '<b> & "é"', 3: "3"}
    boxes = table[["X", "Y", "Width", "Height"]]
    assert {(frame - 1, names[id]): list(box) for (frame, id), box in boxes.iterrows()} == expected


def training_set(path, format):
    """The labels and boxes of each picture."""
    video = write_clip(path.with_name("a.mp4"), SCENE)
    tracks = track(video, MARKS, tracker="fot", stop=35, out=path, format=format, every=2)
    pictures = {
        f"a_{frame:06d}": [
            (LABELS[id], pytest.approx(list(one.box), abs=0.011))
            for id, one in estimates.items()
            if one.status is Status.TRACKING
        ]
        for frame, estimates in tracks.frames.items()
        if frame % 2 == 0
    }
    assert sum(map(len, pictures.values())) > 15
    return {name: boxes for name, boxes in pictures.items() if boxes}


@pytest.mark.parametrize(("format", "reader"), [("yolo", "yolo"), ("coco", "coco_instances")])
def test_datumaro_reads_the_same_boxes_and_labels_from_a_training_set(tmp_path, format, reader):
    expected = training_set(tmp_path / "set", format)
    dataset = datumaro.Dataset.import_from(str(tmp_path / "set"), reader)
    labels = dataset.categories()[datumaro.AnnotationType.label]
    assert {
        item.id: [
            (labels[shape.label].name, shape.get_bbox())
            for shape in sorted(item.annotations, key=lambda shape: shape.id)
        ]
        for item in dataset
    } == expected
    assert {item.media.data.shape for item in dataset} == {WALK[0].shape}


def test_supervision_reads_the_same_boxes_and_labels_from_yolo(tmp_path):
    expected = training_set(folder := tmp_path / "set", "yolo")
    dataset = supervision.DetectionDataset.from_yolo(
        *(str(folder / name) for name in ("images/train", "labels/train", "data.yaml"))
    )
    assert {
        Path(path).stem: [
            (dataset.classes[number], [x, y, right - x, bottom - y])
            for number, (x, y, right, bottom) in zip(found.class_id, found.xyxy, strict=True)
        ]
        for path, _, found in dataset
    } == expected


def test_pycocotools_reads_the_same_boxes_and_labels_from_coco(tmp_path):
    expected = training_set(tmp_path / "set.json", None)
    coco = COCO(tmp_path / "set.json")
    assert {
        Path(image["file_name"]).stem: [
            (coco.cats[one["category_id"]]["name"], one["bbox"]) for one in coco.imgToAnns[id]
        ]
        for id, image in coco.imgs.items()
    } == expected
