import json

import numpy as np
import pytest

import flocktrack
from flocktrack import Box, Frame, Selector, Sighting, errors
from flocktrack.following import evidence
from flocktrack.following.context import SceneContext
from flocktrack.following.kalman import Kalman, KalmanTuning
from flocktrack.following.selection import Networks, Selection
from flocktrack.following.tuning import CLASSIC, PAPER
from flocktrack.presets import ENSEMBLES, SELECTORS
from flocktrack.scenes import Scene, Target, during, line, orbit
from flocktrack.siamese.network import Network

WANDER = Scene(30, [Target(orbit((160, 120), (70, 40), 90))])


def surveyed(before, after):
    context, features = SceneContext(), np.zeros(len(evidence.SCENE), np.float32)
    context.survey(Frame(before), features)
    return context.survey(Frame(after), features)


def test_the_cameras_motion_is_measured_past_a_moving_target():
    still = Target((320, 240))
    scene = Scene(
        2, [Target(line((200, 200), (-30, 9))), still], size=(640, 480), pan=line((0, 0), (21, -13))
    )
    camera = surveyed(scene[0], scene[1])
    assert camera.shift == pytest.approx(np.subtract(scene.box(1, 1).centre, scene.box(0, 1).centre), abs=2.5)
    assert not camera.cut


def test_a_cut_is_told_from_a_flash():
    picture = WANDER[0]
    assert surveyed(picture, Scene(1, [], seed=5)[0]).cut
    assert not surveyed(picture // 3, picture).cut


def test_a_scene_is_familiar_after_a_pan_and_not_in_other_colours():
    context, features = SceneContext(), np.zeros(len(evidence.SCENE), np.float32)
    panning = Scene(2, [], pan=line((0, 0), (30, 10)))
    context.settle(context.survey(Frame(panning[0]), features), share=1.0)
    panned, elsewhere = (
        context.familiarity(context.survey(Frame(picture), features))
        for picture in (panning[1], panning[0] // np.uint8([1, 2, 3]))
    )
    assert panned > 0.95 and elsewhere < 0.8


def test_the_network_runs_twice_at_most_on_a_lost_frame(tiny_weights, monkeypatch):
    tracker = flocktrack.create("hybrid")
    tracker.init(WANDER[0], WANDER.box())
    blank = np.zeros_like(WANDER[0])
    assert [tracker.update(blank).box for _ in range(6)][-1] is None
    runs, match = [], Network.match
    monkeypatch.setattr(Network, "match", lambda *arguments: runs.append(1) or match(*arguments))
    for _ in range(12):
        tracker.update(blank)
    assert 12 <= len(runs) <= 24


def test_scene_features_describe_the_picture_the_box_and_their_difference():
    picture = np.full((200, 200, 3), 51, np.uint8)
    picture[80:120, 80:120] = 0, 0, 255
    context, features = SceneContext(), np.zeros(len(evidence.SCENE), np.float32)
    for _ in range(2):
        context.survey(Frame(picture), features)
        context.inspect(Frame(picture), Box(80, 80, 40, 40), features)
    whole, inside, difference = features.reshape(3, 4, 2)
    assert whole[0] == pytest.approx([0.2 + 0.04 * 0.133, 0.133 * np.sqrt(0.04 * 0.96)], abs=0.003)
    assert inside[:, 0] == pytest.approx([1 / 3, 0.75, 0.99, 0], abs=0.01)
    assert difference[:, 0] == pytest.approx([0.133, 0.75, 0.49, 0], abs=0.01)
    assert inside[:, 1] == pytest.approx([0] * 4, abs=0.01)


def test_the_kalman_filter_learns_a_velocity_and_looks_ahead_over_missed_frames():
    kalman, tuning = Kalman(Box(0, 50, 20, 20)), KalmanTuning(momentum=0.999)
    for frame in range(1, 30):
        kalman = kalman.predicted(1, (1, 0), tuning).corrected(Box(5 * frame, 50, 20, 20), tuning)
    assert kalman.predicted(4, (0, 7), tuning).box == pytest.approx((145 + 16, 57, 20, 20), abs=0.3)


class Standing:
    """A member of a user's own, which always answers with the expected box, or one beside it."""

    def __init__(self, right=0):
        self.right, self.learned = right, np.zeros(1)

    def start(self, frame, box):
        pass

    def locate(self, frame, expected, skipped):
        return Sighting(expected.moved(self.right, 0), 0.25)

    def learn(self, frame, box):
        self.learned += 1

    def arrays(self):
        return {"learned": self.learned}


class Scripted(Networks):
    transitions = ((0.9, 0.1), (0.1, 0.9))

    def __init__(self, answers):
        self._answers = iter(answers)

    def choose(self, evidence, sightings, followed):
        return list(next(self._answers))


@pytest.mark.parametrize(("hmm", "selected"), [(True, [0, 0, 0, 0, 1]), (False, [0, 1, 0, 1, 1])])
def test_the_hmm_ignores_one_odd_vote_but_follows_a_lasting_one(hmm, selected):
    answers = [(0.9, 0.1), (0.3, 0.7), (0.9, 0.1), (0.2, 0.8), (0.2, 0.8)]
    selection = Selection({"a": Standing(), "b": Standing()}, Scripted(answers), PAPER._replace(hmm=hmm))
    for expected in selected:
        [proposal] = proposals(selection)
        selection.keep(proposal.look)
        assert proposal.member == expected


def proposals(selection):
    nothing = np.zeros(len(evidence.layout(("a", "b")).names), np.float32)
    return selection.follow(Frame(WANDER[0]), Box(100, 100, 40, 40), [0, 1], 0, nothing)


@pytest.mark.parametrize(
    ("tuning", "right", "lefts"), [(CLASSIC, 8, [104]), (CLASSIC, 30, [100, 130]), (PAPER, 30, [100])]
)
def test_members_that_agree_make_one_box_and_one_that_does_not_makes_a_rival(tuning, right, lefts):
    selection = Selection({"a": Standing(), "b": Standing(right)}, Scripted([(0.5, 0.5)]), tuning)
    assert [proposal.box.x for proposal in proposals(selection)] == pytest.approx(lefts)


def explained(name, scene, **options):
    tracker = flocktrack.create(name, **options)
    tracker.init(scene[0], scene.box())
    return tracker, [tracker.update(scene[frame], explain=True) for frame in range(1, len(scene))]


def test_on_request_each_members_opinion_comes_with_the_selection():
    for estimate in explained("context", WANDER)[1]:
        assert [member.name for member in estimate.members] == ["haar", "hog", "hoc"]
        assert sum(member.posterior for member in estimate.members) == pytest.approx(1)
        selected = max(estimate.members, key=lambda member: member.posterior)
        assert selected.name == estimate.tracker and selected.box.overlap(estimate.box) > 0.85


def test_a_costly_member_rests_on_an_easy_scene_and_runs_when_it_turns_hard(real_weights):
    scene = Scene(
        30, [Target((160, 120))], occluders=[Target(during(range(20, 30), (160, 120), None), (90, 90))]
    )
    ran = [estimate.members[2].box is not None for estimate in explained("hybrid", scene)[1] if estimate.box]
    assert 2 <= sum(ran[:19]) <= 14
    assert all(ran[19:21])


def test_a_member_of_ones_own_runs_in_the_ensemble_and_survives_a_snapshot():
    text = (
        (SELECTORS / "classic.json").read_text().replace('"fot"', '"standing"').replace(".fot.", ".standing.")
    )
    selector = Selector.parse(text)
    with pytest.raises(errors.UnknownTracker, match="unknown member 'standing'"):
        flocktrack.create("classic", selector=selector)
    flocktrack.register_member("standing", Standing)
    tracker, estimates = explained("classic", WANDER, selector=selector)
    assert estimates[0].members[0].name == "standing" and estimates[0].members[0].confidence == 0.25
    assert flocktrack.restore(tracker.snapshot()).update(WANDER[29]) == tracker.update(WANDER[29])


@pytest.mark.parametrize("name", ENSEMBLES)
def test_shipped_selectors_are_small_and_for_their_trackers_members(name):
    path = SELECTORS / f"{name}.json"
    assert Selector.load(path).members == ENSEMBLES[name].members
    assert path.stat().st_size < 60_000


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format": 3}, "format"),
        ({"members": ["fot", "fot"]}, "named twice"),
        ({"members": ["fot"]}, "transitions must be 1 by 1"),
        ({"transitions": [[1, 0], [0, 1]]}, "transitions.0.1"),
        ({"judge": {"inputs": ["track.trust"], "hidden": [[1, 2]], "output": [[1, 2]]}}, "judge must take"),
        ({"judge": {"inputs": ["luck"], "hidden": [[1, 2]], "output": [[1, 2]] * 3}}, "judge reads 'luck'"),
        ({"judge": {"inputs": [], "hidden": [[float("nan")]], "output": [[1]]}}, "judge.hidden"),
        ({"padding": " " * 1_000_000}, "at most 1000000 bytes"),
    ],
)
def test_a_bad_selector_file_is_refused_with_its_name_and_the_cause(tmp_path, change, words):
    path = tmp_path / "mine.json"
    path.write_text(json.dumps(json.loads((SELECTORS / "classic.json").read_text()) | change))
    with pytest.raises(errors.InvalidSelector, match=f"mine.json.*{words}"):
        Selector.load(path)


def test_a_network_finds_its_features_by_name_in_any_order():
    selector = Selector.load(SELECTORS / "classic.json")
    judge, features = selector.judge, evidence.layout(selector.members).names
    turned = {"inputs": judge.inputs[::-1], "hidden": [(*row[-2::-1], row[-1]) for row in judge.hidden]}
    values = np.random.default_rng(0).normal(0.3, 0.1, len(features)).astype(np.float32)
    assert judge.model_copy(update=turned).reading(features)(values) == judge.reading(features)(values)


def test_a_selector_saved_again_by_an_editor_is_the_same(tmp_path):
    original, copy = SELECTORS / "classic.json", tmp_path / "copy.json"
    copy.write_text(json.dumps(json.loads(original.read_text()), indent=2), "utf-8-sig", newline="\r\n")
    assert Selector.load(copy).text == Selector.load(original).text
