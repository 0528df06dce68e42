import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest

import flocktrack
from flocktrack import errors, snapshot
from flocktrack.scenes import Scene, Target, line
from tests import tiny_network
from tests.core.trackers import follow

HIDE_AND_SEEK = Scene(36, [Target(lambda n: None if 12 <= n < 24 else line((100, 100), (3, 1))(n))])
FRAMES = list(HIDE_AND_SEEK)


def started(name, frames=4):
    tracker = flocktrack.create(name)
    tracker.init(FRAMES[0], HIDE_AND_SEEK.box())
    for frame in FRAMES[1:frames]:
        tracker.update(frame)
    return tracker


def test_restoring_before_every_frame_changes_no_estimate(plumbed):
    tracker, estimates = started(plumbed, 1), []
    for frame in FRAMES[1:]:
        tracker = flocktrack.restore(tracker.snapshot())
        estimates.append(tracker.update(frame))
    assert estimates == follow(plumbed, HIDE_AND_SEEK)[1:]


def test_state_is_small_and_the_same_size_for_any_picture(plumbed):
    large = flocktrack.create(plumbed)
    large.init(np.tile(FRAMES[0], (9, 12, 1)), (100, 100, 3000, 2000))
    assert len(large.snapshot()) == pytest.approx(len(started(plumbed).snapshot()), abs=100)
    assert len(large.snapshot()) < (1_000_000 if plumbed == "fot" else flocktrack.MAX_OBJECT_BYTES)


def test_a_group_keeps_its_ids_options_and_thermal_levels():
    frames = [frame[..., 0].astype(np.uint16) + 7000 + 3 * n for n, frame in enumerate(FRAMES[:4])]
    group = flocktrack.Group("fot", placement="grid", predictors=["fb"])
    group.put("ball ⚽", frames[0], HIDE_AND_SEEK.box())
    group.put("", frames[0], (5, 5, 40, 40))
    copy = flocktrack.restore(group.snapshot())
    assert (copy.ids, copy.options) == (("ball ⚽", ""), {"placement": "grid", "predictors": ["fb"]})
    assert [copy.update(frame) for frame in frames[1:]] == [group.update(frame) for frame in frames[1:]]


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: b"", "not a flocktrack snapshot"),
        (lambda data: data.decode("latin-1"), "bytes, not str"),
        (lambda data: data[:-100], "cut off"),
        (lambda data: data[:5000] + bytes([data[5000] ^ 1]) + data[5001:], "damaged"),
        (lambda data: data[:8] + b"\x09\x00" + data[10:], "format 9"),
        (lambda data: signed(data[:-8]), "do not fit"),
        (lambda data: signed(data[:-4] + b"more"), "do not match"),
        (lambda data: signed(data[:-4].replace(b'"fot"', b'"xyz"')), "unknown tracker 'xyz'"),
        (lambda data: signed(data[:-4].replace(b"[320,", b"[-32,")), "picture_size"),
        (lambda data: signed(data[:5000] + b"\xff" * 16 + data[5016:-4]), "not finite"),
    ],
)
def test_a_damaged_snapshot_is_refused_with_the_cause(damage, words):
    with pytest.raises(errors.InvalidSnapshot, match=words):
        flocktrack.restore(damage(started("fot").snapshot()))


def signed(body):
    return body + struct.pack("<I", zlib.crc32(body))


@pytest.mark.bounds_checked
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_any_finite_state_is_safe_to_run_on(plumbed):
    header, payload = snapshot.unpack(started(plumbed).snapshot())
    arrays = {name: np.zeros(shape, dtype) for name, dtype, shape in header.layout}
    random = np.random.default_rng(0)
    for victim in list(arrays.values()) * 2:
        snapshot.fill(arrays, payload)
        if victim.dtype.kind == "f":
            extremes = [0, -1, 1e-30, np.finfo(victim.dtype).max, np.finfo(victim.dtype).min]
            victim[...] = random.choice(extremes, victim.shape if random.random() < 0.5 else None)
        else:
            victim.view(np.uint8)[...] = 255
        tracker = flocktrack.restore(snapshot.pack(header, [arrays]))
        for frame in FRAMES[4], FRAMES[5], FRAMES[15]:
            estimate = tracker.update(frame)
            assert 0 <= estimate.confidence <= 1
            assert estimate.box is None or np.isfinite(estimate.box).all()


@pytest.mark.parametrize("name", ["siamese", "hybrid"])
def test_restoring_never_falls_back_to_other_weights_or_none(name, tiny_weights, monkeypatch):
    data = started(name).snapshot()
    for folder in tiny_network.write(tiny_weights / "other", sharpness=11), tiny_weights / "empty":
        monkeypatch.setenv("FLOCKTRACK_MODELS", str(folder))
        with pytest.raises(errors.ModelUnavailable):
            flocktrack.restore(data)


def test_auto_resolves_once(tiny_weights, monkeypatch):
    assert flocktrack.create().name == "hybrid"
    with monkeypatch.context() as without:
        without.setenv("FLOCKTRACK_MODELS", str(tiny_weights / "empty"))
        data = started("auto").snapshot()
    assert flocktrack.restore(data).name == "classic"


def test_another_process_that_loads_kernels_in_another_order_gives_the_same_boxes(tmp_path):
    (tmp_path / "state").write_bytes(started("classic").snapshot())
    np.save(tmp_path / "frames.npy", FRAMES[4:])
    program = (
        "import sys, numpy, flocktrack;"
        "assert not {'numba', 'flocktrack_service', 'httpx'} & set(sys.modules);"
        "flocktrack.warm_up(['dcf']); tracker = flocktrack.restore(open('state', 'rb').read());"
        "print([tracker.update(frame) for frame in numpy.load('frames.npy')])"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed.strip() == str(follow("classic", HIDE_AND_SEEK)[4:])
