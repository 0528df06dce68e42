import cv2
import numpy as np
import pytest

import flocktrack
from flocktrack import Box, Selector, Sighting
from flocktrack.scenes import Scene, Target, orbit
from flocktrack_toolkit.evaluation.datasets import Sequence
from flocktrack_toolkit.training import episodes, trainer


class Astray:
    """A member that is always confident and always half a box off."""

    def start(self, frame, box):
        pass

    def locate(self, frame, expected, skipped):
        return Sighting(expected.moved(expected.width / 2, 0), 1.0)

    def learn(self, frame, box):
        pass

    def arrays(self):
        return {}


def scene(seed):
    return Scene(
        45, [Target(orbit((80, 60), (35, 20), 60), size=(28, 28), look=seed)], size=(160, 120), seed=seed
    )


@pytest.fixture
def dataset(tmp_path):
    for seed in range(2):
        (folder := tmp_path / "data" / str(seed)).mkdir(parents=True)
        for index, picture in enumerate(scene(seed)):
            cv2.imwrite(folder / f"{index}.bmp", picture)
        np.savetxt(folder / "groundtruth.txt", scene(seed).truths(), delimiter=",")
    return tmp_path / "data"


def test_training_learns_to_distrust_a_bad_member_and_repeats_with_its_seed(command, dataset, tmp_path):
    members = "astray=tests.toolkit.test_train:Astray,fot"
    for output in "a.json", "b.json":
        ran = command(
            "train", dataset, "--members", members, "--output", output, "--episodes", 2, "--jobs", 1
        )
        assert ran.code == 0 and "selection rate" in ran.out and "majority class" in ran.out
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()

    unseen, tracker = scene(7), flocktrack.create("context", selector=Selector.load(tmp_path / "a.json"))
    tracker.init(unseen[0], unseen.box())
    estimates = [tracker.update(unseen[frame]) for frame in range(1, 45)]
    assert {estimate.tracker for estimate in estimates} == {"fot"}
    assert estimates[-1].box.overlap(unseen.box(44)) > 0.7


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--members", "fot"], "2 to 8 different members"),
        (["--members", "fot,kcf"], "unknown member 'kcf'"),
        (["--members", "fot,mine=nowhere:Thing"], "mine=nowhere:Thing"),
        (["--tracker", "fot"], "context, classic, hybrid"),
        (["--tracker", "hybrid", "--jobs", 1], "flocktrack models install"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(command, dataset, tmp_path, arguments, words):
    ran = command("train", dataset, "--output", "out.json", *arguments)
    assert ran.code == 1 and words in ran.err
    assert not list(tmp_path.glob("out.json*"))


def test_an_episodes_truth_stays_on_the_target_through_every_change():
    class Square:
        def read(self, start, stop):
            for frame in range(start, stop):
                picture = np.zeros((90, 240, 3), np.uint8)
                picture[30:50, 20 + frame : 40 + frame] = 255
                yield frame, None, picture

    sequence = Sequence(
        "square", Square(), np.array([Box(20 + frame, 30, 20, 20) for frame in range(150)], float)
    )
    absent = 0
    lookalikes = 0
    for moments in episodes.episodes(sequence, [sequence] * 30, np.random.default_rng(0)):
        for picture, truth, others, hidden in moments:
            absent, lookalikes = absent + (truth is None), lookalikes + len(others)
            if truth and not hidden and not any(truth.overlap(other) for other in others):
                x, y, width, height = (max(0, round(value)) for value in truth)
                assert (
                    picture[y : y + height, x : x + width].max() >= (0.2 if others else 0.9) * picture.max()
                )
    assert absent > 50 and lookalikes > 50


def test_the_people_of_one_video_share_a_fold_and_two_crowds_do_not():
    videos = ["a", "b", "c", "d", "square", "square", "street", "street", "street"]
    folds = trainer.folds_of([Sequence(str(n), None, None, video=video) for n, video in enumerate(videos)])
    assert len({*folds[4:6]}) == len({*folds[6:]}) == 1 and folds[4] != folds[6]
    assert {*folds} == {*range(trainer.FOLDS)}
