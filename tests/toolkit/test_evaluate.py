import json
import re
import tracemalloc
from dataclasses import replace

import pytest

import flocktrack
from flocktrack.presets import SELECTORS
from flocktrack.scenes import Scene, Target, during
from flocktrack_toolkit.choice import Choice
from flocktrack_toolkit.evaluation import paper
from flocktrack_toolkit.evaluation.datasets import find_sequences
from flocktrack_toolkit.evaluation.evaluate import evaluate
from tests.toolkit.clips import WALK, text, write_clip, write_sequence

JUMP = replace(WALK, targets=[Target(during(range(20), (30, 30), (130, 90)), (32, 32))])
"""Truth for footage whose target stays where it starts, so that any tracker misses from frame 20."""


@pytest.fixture
def run(command, tmp_path):
    """Evaluates a dataset of two sequences, and gives the figures by tracker."""
    write_sequence(tmp_path / "data" / "walk")
    jump = write_sequence(tmp_path / "data" / "<b>[red]jump", JUMP)
    write_clip(jump / "video.mp4", [JUMP[0]] * len(JUMP))

    def evaluate(*arguments, jobs=1):
        ran = command(
            "evaluate", "data", "--cache", "cache", "--json", "out.json", "--jobs", jobs, *arguments
        )
        assert ran.code == 0, ran.err
        assert "<b>[red]jump" in ran.out
        return json.loads((tmp_path / "out.json").read_text())["trackers"]

    return evaluate


def runs_in(cache):
    return {path: path.stat().st_mtime_ns for path in cache.iterdir()}


def test_several_trackers_are_scored_under_every_protocol(run):
    trackers = run("--tracker", "fot", "fot:placement=grid:predictors=", "--supervised", "--perturbed", 3)
    assert list(trackers) == ["fot", "fot:placement=grid:predictors="]
    walk, jump = (trackers["fot"]["sequences"][name] for name in ("walk", "<b>[red]jump"))
    assert walk["success_auc"] > 0.85 > walk["perturbed_auc"] > walk["perturbed_worst_auc"] > 0.3
    assert (walk["last_correct_frame"], walk["vot_failures"], walk["auroc"]) == (40, 0, None)
    assert jump["vot_failures"] == 1
    assert trackers["fot"]["overall"]["success_auc"] == (walk["success_auc"] + jump["success_auc"]) / 2


def test_worker_processes_give_the_same_figures(run):
    alone, shared = run("--tracker", "fot")["fot"], run("--tracker", "fot", "--fresh", jobs=2)["fot"]
    assert (shared["success_curve"], shared["reliability"]) == (alone["success_curve"], alone["reliability"])


def test_a_run_is_reused_until_the_code_the_options_or_the_data_change(run, tmp_path, monkeypatch):
    run("--tracker", "fot")
    first = runs_in(tmp_path / "cache")
    run("--tracker", "fot:placement=cell")
    assert runs_in(tmp_path / "cache") == first
    run("--tracker", "fot:placement=grid")
    assert len(runs_in(tmp_path / "cache")) == 4
    write_sequence(tmp_path / "data" / "walk", replace(WALK, seed=1))
    run("--tracker", "fot")
    assert len(runs_in(tmp_path / "cache")) == 5
    monkeypatch.setattr("flocktrack_service.videos.trackers._CODE", b"edited")
    run("--tracker", "fot")
    assert len(runs_in(tmp_path / "cache")) == 7


def test_a_damaged_run_is_made_again(run, tmp_path):
    whole = run("--tracker", "fot")["fot"]["success_curve"]
    cut, zeroed = runs_in(tmp_path / "cache")
    cut.write_bytes(cut.read_bytes()[:900])
    with zeroed.open("r+b") as file:
        file.seek(1024)
        file.write(bytes(512))
    assert run("--tracker", "fot")["fot"]["success_curve"] == whole


def test_a_selector_is_known_by_its_content_and_not_by_its_path(tmp_path):
    def fingerprint(name, shipped):
        (tmp_path / name).write_bytes((SELECTORS / f"{shipped}.json").read_bytes())
        return Choice.parse(f"classic:selector={tmp_path / name}").fingerprint()

    assert (
        fingerprint("a.json", "classic")
        == fingerprint("b.json", "classic")
        != fingerprint("a.json", "context")
    )


def test_an_interrupted_evaluation_resumes_after_its_last_whole_sequence(run, tmp_path):
    frames = iter(range(50))

    def interrupt(_):
        if next(frames, None) is None:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evaluate(find_sequences("data"), [Choice.parse("fot")], tmp_path / "cache", advance=interrupt)
    ((finished, written),) = runs_in(tmp_path / "cache").items()
    assert len(run("--tracker", "fot")["fot"]["sequences"]) == 2
    assert runs_in(tmp_path / "cache")[finished] == written


def test_another_trackers_boxes_are_scored_without_running_ours(run, tmp_path):
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs" / "walk.txt").write_text("\n".join(map(text, WALK.truths())))
    (tmp_path / "theirs" / "<b>[red]jump.txt").write_text(f"{text(JUMP.box())}\n" * 40)
    trackers = run("--results", "theirs")
    assert list(trackers) == ["theirs"]
    assert trackers["theirs"]["overall"]["success_auc"] == pytest.approx(0.75 * 20 / 21)
    assert trackers["theirs"]["overall"]["precision"] == 0.75


def test_trackers_are_compared_in_pairs_over_the_sequences(run, tmp_path):
    for tracker, jump in (("stays", [JUMP.box()] * 40), ("follows", JUMP.truths())):
        (tmp_path / "theirs" / tracker).mkdir(parents=True)
        for name, boxes in (("walk", WALK.truths()), ("<b>[red]jump", jump)):
            (tmp_path / "theirs" / tracker / f"{name}.txt").write_text("\n".join(map(text, boxes)))
    run("--results", "theirs", "--html", "report.html")
    (pair,) = json.loads((tmp_path / "out.json").read_text())["differences"]
    assert (pair["tracker"], pair["less"], pair["over"], pair["count"]) == (
        "follows",
        "stays",
        "sequences",
        2,
    )
    expected = {"difference": 0.25, "standard_error": 0.25, "lower": 0, "higher": 1}
    assert pair["measures"]["long_term_f"] == pytest.approx(expected)
    assert "+0.250 ± 0.250" in (tmp_path / "report.html").read_text()


def test_the_report_is_self_contained_and_shows_where_the_target_was_lost(run, tmp_path):
    run("--tracker", "fot", "--html", "report.html")
    page = (tmp_path / "report.html").read_text()
    assert all(address.startswith(("data:", "#")) for address in re.findall(r'(?:src|href)="([^"]*)', page))
    assert "&lt;b&gt;[red]jump" in page
    assert "<b>" not in page
    assert re.findall(r'alt="([^"]*)', page) == ["fot misses on frame 20"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "nowhere does not exist"),
        (["walk", "--tracker", "fott"], "unknown tracker 'fott'"),
        (["walk", "--tracker", "fot:placement=hex"], "option placement"),
        (["walk", "--json", "walk/groundtruth.txt"], "would overwrite the input"),
        (["walk", "--results", "short.txt"], "short.txt has 1 rows, but walk/groundtruth.txt has 40"),
        (["walk", "--only", "run*"], "leave none of the 1 sequences"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(command, tmp_path, arguments, message):
    write_sequence(tmp_path / "walk")
    (tmp_path / "short.txt").write_text("1,2,30,40\n")
    ran = command("evaluate", *arguments, "--cache", "cache")
    assert (ran.code, ran.out, ran.err.count("\n")) == (1, "", 1)
    assert message in ran.err


def test_no_picture_is_kept_between_frames(tmp_path):
    def peak(frames):
        scene = Scene(frames, [Target((80, 60))], size=(160, 120))
        sequences = find_sequences(write_sequence(tmp_path / str(frames), scene))
        tracemalloc.start()
        evaluate(sequences, [Choice.parse("fot")], tmp_path / "cache")
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    flocktrack.warm_up(["fot"])
    assert peak(420) - peak(20) < 400 * 1000


def test_the_papers_tables_are_made_from_tlds_six_sequences(command, tmp_path, monkeypatch):
    monkeypatch.setattr(paper, "POOR_STARTS", 2)
    monkeypatch.setattr(paper, "TIMED_ROUNDS", 1)
    for number, name in enumerate(paper.SEQUENCES, 1):
        write_sequence(
            tmp_path / f"0{number}_{name.lower().replace(' ', '')}", replace(WALK, frames=10 + number)
        )
    ran = command("flock-tables", ".", "--jobs", 1)
    assert re.findall(r"Table (\d)", ran.out) == list("23456")
    assert re.search(r"^Jumping( +12/12){8}$", ran.out, re.MULTILINE)
    assert re.search(r"^Car( +(0\.[5-9]\d|1\.00)\(\S+){8}$", ran.out, re.MULTILINE)
    assert re.search(r"^Σ +26 +13\.0 +13\.0$", ran.out, re.MULTILINE)
