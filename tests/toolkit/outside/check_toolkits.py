"""The adapters under the real tools. Run by scripts/check-adapters."""

import base64
import json
import os
import runpy
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import nuclio_sdk
import numpy as np
import pytest
import supervision
import yaml
from got10k.experiments import ExperimentOTB

import flocktrack
from flocktrack.estimate import LOST
from flocktrack.scenes import READY
from flocktrack_toolkit.adapters import got10k
from flocktrack_toolkit.adapters.supervision import to_detections
from flocktrack_toolkit.choice import Choice
from flocktrack_toolkit.evaluation.datasets import find_sequences
from flocktrack_toolkit.evaluation.evaluate import evaluate
from flocktrack_toolkit.evaluation.scores import score
from tests.toolkit.clips import WALK, text, write_images

INTEGRATIONS = Path(__file__).parents[3] / "integrations"
TRACKER = "fot"


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """A VOT workspace with one sequence. In the generated one, the lights go out for a while."""
    root = tmp_path_factory.mktemp("vot")
    if given := os.environ.get("FLOCKTRACK_SEQUENCE"):
        (sequence,) = find_sequences(given)
        pictures, truth = sequence.footage, sequence.truth.tolist()
    else:
        scene = READY["shake"]
        pictures = replace(scene, light=lambda frame: not 50 <= frame < 62)
        # TraX carries single precision, so the first box must be exact in it for both runs to start alike.
        truth = (np.round(4 * np.array(scene.truths())) / 4).tolist()
    folder = root / "sequences" / "one"
    write_images(folder / "color", pictures, "{:08}.png")
    (folder / "groundtruth.txt").write_text("".join(f"{text(box)}\n" for box in truth))
    (folder / "sequence").write_text("channels.color=color/%08d.png\nformat=default\nfps=30\nname=one\n")
    (folder.parent / "list.txt").write_text("one\n")
    return root


@pytest.fixture(scope="module")
def ours(workspace):
    sequences = find_sequences(workspace / "sequences")
    (outcomes,) = evaluate(sequences, [Choice.parse(TRACKER)], workspace / "runs", supervised=True).values()
    return outcomes[0]


def test_got10k_scores_as_flocktrack_evaluate_does(ours, tmp_path):
    class OneSequence(list):
        seq_names = ("one",)

    # Its constructor would download OTB.
    experiment = ExperimentOTB.__new__(ExperimentOTB)
    experiment.dataset = OneSequence([(ours.sequence.footage.files, ours.sequence.truth)])
    experiment.result_dir, experiment.report_dir = tmp_path / "results", tmp_path / "reports"
    experiment.nbins_iou, experiment.nbins_ce = 21, 51
    experiment.plot_curves = lambda names: None
    tracker = got10k.Tracker(TRACKER)
    experiment.run(tracker)
    theirs, figures = experiment.report([tracker.name])[tracker.name]["overall"], score([ours])
    print(f"\nsuccess AUC: got10k {theirs['success_score']:.4f}, evaluate {figures['success_auc']:.4f}")
    print(f"precision: got10k {theirs['precision_score']:.4f}, evaluate {figures['precision']:.4f}")
    assert theirs["success_score"] == pytest.approx(figures["success_auc"], abs=5e-4)
    assert theirs["precision_score"] == pytest.approx(figures["precision"], abs=5e-4)


def test_got10k_can_be_given_the_last_box_while_the_target_is_lost(tmp_path):
    files = sorted(write_images(tmp_path, [WALK[0]] + [WALK[0] * 0] * 14, "{:02}.png").iterdir())
    emptied, held = (got10k.Tracker("fot", hold=hold).track(files, WALK.box())[0] for hold in (False, True))
    assert not emptied[-1].any()
    assert held[-1].tolist() == emptied[emptied.any(axis=1)][-1].tolist()


def under_vot(workspace, **experiment):
    stack = {"title": "check", "experiments": {"check": {"repetitions": 1, **experiment}}}
    (workspace / "stack.yaml").write_text(yaml.dump(stack))
    (workspace / "config.yaml").write_text("stack: stack.yaml\nregistry:\n- ./trackers.ini\n")
    entry = (INTEGRATIONS / "vot" / "trackers.ini").read_text()
    (workspace / "trackers.ini").write_text(entry.replace("trax auto", f"trax {TRACKER}"))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(
        [sys.executable, Path(__file__).with_name("run_vot.py")], cwd=workspace, env=environment, check=True
    )
    return json.loads((workspace / "scores.json").read_text())


def test_the_vot_toolkit_gets_the_boxes_and_confidences_of_a_one_pass_run(workspace, ours):
    run = ours.one_pass[1:]
    expected = np.column_stack([np.nan_to_num(run["box"]), run["confidence"]])
    assert np.array(under_vot(workspace, type="unsupervised")["answers"]) == pytest.approx(expected, abs=0.01)


def test_the_vot_toolkit_scores_a_supervised_run_as_flocktrack_evaluate_does(workspace, ours):
    theirs, figures = under_vot(workspace, type="supervised", skip_initialize=5), score([ours])
    print(f"\naccuracy: vot-toolkit {theirs['accuracy']:.4f}, evaluate {figures['vot_accuracy']:.4f}")
    print(f"failures: vot-toolkit {theirs['failures']:.0f}, evaluate {figures['vot_failures']}")
    assert theirs["failures"] == figures["vot_failures"]
    # It rounds boxes to whole pixels and crops them to the picture before it measures overlap.
    assert theirs["accuracy"] == pytest.approx(figures["vot_accuracy"], abs=0.015)


def test_supervision_draws_our_detections_and_ids_stay_put():
    group = flocktrack.Group("fot")
    estimates = {id: group.put(id, WALK[0], WALK.box(0, target)) for target, id in enumerate(["7", "ball"])}
    detections = to_detections(estimates | {"gone": LOST})
    assert detections.xyxy.tolist() == [[24, 19, 56, 51], [109, 72, 141, 104]]
    assert (detections.tracker_id[0], detections["id"].tolist()) == (7, ["7", "ball"])
    assert to_detections({"ball": estimates["ball"]}).tracker_id[0] == detections.tracker_id[1]
    for annotator in (supervision.BoxAnnotator(), supervision.LabelAnnotator()):
        assert (annotator.annotate(WALK[0], detections) != WALK[0]).any()
    assert len(supervision.Detections.merge([detections, to_detections({"gone": LOST})])) == 2


def test_the_cvat_function_answers_nuclios_events():
    spec = yaml.safe_load((INTEGRATIONS / "cvat" / "function.yaml").read_text())["spec"]
    module, handler = spec["handler"].split(":")
    function, context = runpy.run_path(INTEGRATIONS / "cvat" / f"{module}.py"), nuclio_sdk.Context()
    function["init_context"](context)

    def call(frame, **body):
        image = base64.b64encode(cv2.imencode(".jpg", WALK[frame])[1]).decode()
        response = function[handler](context, nuclio_sdk.Event(body={"image": image, **body}))
        return response.status_code, json.loads(response.body)

    _, started = call(0, shapes=[{"type": "rectangle", "points": [24, 19, 56, 51]}], states=[])
    status, reply = call(2, shapes=[None], states=started["states"])
    print(f"\nCVAT state: {len(json.dumps(reply['states'][0])) / 1000:.0f} kB")
    assert (status, reply["shapes"][0]["points"]) == (200, pytest.approx([28, 19, 60, 51], abs=3))
    assert call(0, shapes=[None], states=[None])[0] == 400
