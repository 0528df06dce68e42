import json

import numpy as np
import pytest

import flocktrack
from flocktrack import Box, Frame, Selector, Sighting, errors
from flocktrack.ensemble import evidence
from flocktrack.ensemble.appearance import Appearance, Likeness
from flocktrack.ensemble.kalman import Kalman
from flocktrack.ensemble.panel import Advisor, Panel, Verdict
from flocktrack.ensemble.recovery import is_lookalike
from flocktrack.ensemble.scene import Scene as SceneContext
from flocktrack.ensemble.style import PAPER
from flocktrack.presets import ENSEMBLES, SELECTORS
from flocktrack.scenes import Scene, Target, during, line, orbit
from flocktrack.siamese.network import Network

WANDER = Scene(30, [Target(orbit((160, 120), (70, 40), 90))])


def surveyed(before, after):
    context, features = SceneContext(), np.zeros(evidence.SCENE, np.float32)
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
    context, features = SceneContext(), np.zeros(evidence.SCENE, np.float32)
    panning = Scene(2, [], pan=line((0, 0), (30, 10)))
    context.settle(context.survey(Frame(panning[0]), features), share=1.0)
    panned, elsewhere = (
        context.familiarity(context.survey(Frame(picture), features))
        for picture in (panning[1], panning[0] // np.uint8([1, 2, 3]))
    )
    assert panned > 0.95 and elsewhere < 0.8


def test_a_view_kept_in_bytes_matches_as_the_exact_one_does():
    appearance = Appearance()
    appearance.start(Frame(WANDER[0]), WANDER.box())
    for shift in 0, 3, 12:
        likeness = appearance.compare(Frame(WANDER[0]), WANDER.box().moved(shift, 0))
        assert likeness.first == pytest.approx(likeness.recent, abs=0.003)


@pytest.mark.parametrize("trusted", [False, True])
def test_only_what_is_learned_in_trust_replaces_the_trusted_picture(trusted):
    appearance, box = Appearance(), WANDER.box()
    target, cover = Frame(WANDER[0]), Frame(Scene(1, [], seed=5)[0])
    appearance.start(target, box)
    for _ in range(200):
        appearance.learn(cover, box, trusted)
    old, new = appearance.compare(target, box), appearance.compare(cover, box)
    assert new.recent > 0.9 > old.recent
    kept, other = (new, old) if trusted else (old, new)
    assert min(kept.trusted, kept.trusted_colours) > 0.9 > max(other.trusted, other.trusted_colours)


@pytest.mark.parametrize(("resemblance", "refused"), [(0.5, False), (0.9, True)])
def test_only_a_close_match_to_a_lookalike_refuses_a_candidate(resemblance, refused):
    likeness = Likeness(-0.05, resemblance - 0.05, *[0.0] * 8)
    verdict = Verdict(None, Box(200, 0, 20, 20), 0.9, 0.9, likeness, None)
    assert is_lookalike(verdict, expected=Box(0, 0, 20, 20)) == refused


def test_the_network_runs_once_at_most_on_a_lost_frame(tiny_weights, monkeypatch):
    tracker = flocktrack.create("hybrid")
    tracker.init(WANDER[0], WANDER.box())
    blank = np.zeros_like(WANDER[0])
    assert [tracker.update(blank).box for _ in range(6)][-1] is None
    runs, match = [], Network.match
    monkeypatch.setattr(Network, "match", lambda *arguments: runs.append(1) or match(*arguments))
    for _ in range(12):
        tracker.update(blank)
    assert len(runs) == 12


def test_scene_features_describe_the_picture_the_box_and_their_difference():
    picture = np.full((200, 200, 3), 51, np.uint8)
    picture[80:120, 80:120] = 0, 0, 255
    context, features = SceneContext(), np.zeros(evidence.SCENE, np.float32)
    for _ in range(2):
        context.survey(Frame(picture), features)
        context.inspect(Frame(picture), Box(80, 80, 40, 40), features)
    whole, inside, difference = features.reshape(3, 4, 2)
    assert whole[0] == pytest.approx([0.2 + 0.04 * 0.133, 0.133 * np.sqrt(0.04 * 0.96)], abs=0.003)
    assert inside[:, 0] == pytest.approx([1 / 3, 0.75, 0.99, 0], abs=0.01)
    assert difference[:, 0] == pytest.approx([0.133, 0.75, 0.49, 0], abs=0.01)
    assert inside[:, 1] == pytest.approx([0] * 4, abs=0.01)


def test_the_kalman_filter_learns_a_velocity_and_looks_ahead_over_missed_frames():
    kalman = Kalman(PAPER._replace(momentum=0.999))
    kalman.reset(Box(0, 50, 20, 20))
    for frame in range(1, 30):
        kalman.predict(1, (1, 0), (999, 999))
        kalman.correct(kalman.smoothed(Box(5 * frame, 50, 20, 20)))
    assert kalman.predict(4, (0, 7), (999, 999)) == pytest.approx((145 + 16, 57, 20, 20), abs=0.3)


class Standing:
    """A member of a user's own, which always answers with the expected box."""

    def __init__(self):
        self.learned = np.zeros(1)

    def start(self, frame, box):
        pass

    def locate(self, frame, expected, skipped):
        return Sighting(expected, 0.25)

    def learn(self, frame, box):
        self.learned += 1

    def arrays(self):
        return {"learned": self.learned}


class Scripted(Advisor):
    transitions = ((0.9, 0.1), (0.1, 0.9))

    def __init__(self, answers):
        self._answers = iter(answers)

    def choose(self, evidence, sightings, followed):
        return list(next(self._answers))

    def judge(self, evidence, box, followed):
        return [0, 0, 1]


@pytest.mark.parametrize(("hmm", "selected"), [(True, [0, 0, 0, 0, 1]), (False, [0, 1, 0, 1, 1])])
def test_the_hmm_ignores_one_odd_vote_but_follows_a_lasting_one(hmm, selected):
    answers = [(0.9, 0.1), (0.3, 0.7), (0.9, 0.1), (0.2, 0.8), (0.2, 0.8)]
    panel = Panel({"a": Standing(), "b": Standing()}, Scripted(answers), PAPER._replace(hmm=hmm))
    frame, box = Frame(WANDER[0]), WANDER.box()
    panel.start(frame, box)
    for expected in selected:
        opinion = panel.follow(frame, box, 0, sure=True)
        panel.keep(panel.judge(frame, opinion, box, evidence.Prior(box, box), True))
        assert opinion.selected == expected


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


def test_a_costly_member_rests_on_an_easy_scene_and_runs_when_it_turns_hard():
    scene = Scene(30, [Target((160, 120))], blur=during(range(20, 30), 16, 0))
    ran = [estimate.members[1].box is not None for estimate in explained("classic", scene)[1] if estimate.box]
    assert 2 <= sum(ran[:19]) <= 14
    assert all(ran[19:])


def test_a_member_of_ones_own_runs_in_the_ensemble_and_survives_a_snapshot():
    stored = json.loads((SELECTORS / "classic.json").read_text()) | {"members": ["standing", "dcf"]}
    selector = Selector.parse(json.dumps(stored))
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
        ({"format": 2}, "format"),
        ({"members": ["fot", "fot"]}, "named twice"),
        ({"members": ["fot"]}, "transitions must be 1 by 1"),
        ({"transitions": [[1, 0], [0, 1]]}, "transitions.0.1"),
        ({"gate": {"hidden": [[1, 2]], "output": [[1, 2]]}}, "gate must take"),
        ({"judge": {"hidden": [[float("nan")]], "output": [[1]]}}, "judge.hidden"),
        ({"padding": " " * 1_000_000}, "at most 1000000 bytes"),
    ],
)
def test_a_bad_selector_file_is_refused_with_its_name_and_the_cause(tmp_path, change, words):
    path = tmp_path / "mine.json"
    path.write_text(json.dumps(json.loads((SELECTORS / "classic.json").read_text()) | change))
    with pytest.raises(errors.InvalidSelector, match=f"mine.json.*{words}"):
        Selector.load(path)


def test_a_selector_saved_again_by_an_editor_is_the_same(tmp_path):
    original, copy = SELECTORS / "classic.json", tmp_path / "copy.json"
    copy.write_text(json.dumps(json.loads(original.read_text()), indent=2), "utf-8-sig", newline="\r\n")
    assert Selector.load(copy).text == Selector.load(original).text
