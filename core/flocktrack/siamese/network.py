"""The backbone and the head, run by onnxruntime."""

import contextlib
import functools
import hashlib
import os
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from flocktrack.errors import ModelUnavailable
from flocktrack.imaging.compiler import Floats
from flocktrack.models import Weights

# Or onnxruntime stores a device id and reports to Microsoft. It reads this once, as it is imported; the call
# silences our sessions in a program that has imported it already.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

onnxruntime.disable_telemetry_events()

TEMPLATE_SHAPE = (1, 48, 8, 8)


def _resizable(exported: bytes) -> bytes:
    """Kept on disk where it can be, as importing onnx takes longer than the rest of a start."""
    recipe = Path(__file__).with_name("resizing.py").read_bytes()
    kept = user_cache_path("flocktrack") / "networks" / hashlib.sha256(exported + recipe).hexdigest()
    with contextlib.suppress(OSError):
        model, checksum = (stored := kept.read_bytes())[32:], stored[:32]
        if hashlib.sha256(model).digest() == checksum:
            return model

    from flocktrack.siamese.resizing import any_size

    model = any_size(exported)
    with contextlib.suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(hashlib.sha256(model).digest() + model)
    return model


def _session(model: bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(_resizable(model), options, providers=["CPUExecutionProvider"])


class Network:
    """Runs on the calling thread, and on several threads at once."""

    def __init__(self, weights: Weights) -> None:
        self._backbone, self._head = _session(weights.backbone), _session(weights.head)
        (self._picture,) = (value.name for value in self._backbone.get_inputs())
        self._template, self._search = (value.name for value in self._head.get_inputs())

    def features(self, patch: Floats) -> Floats:
        """(1, 48, n, n) features of a (3, 16·n - 1, 16·n - 1) BGR patch."""
        features: Floats = self._backbone.run(None, {self._picture: patch[None]})[0]
        return features

    def match(self, template: Floats, search: Floats) -> tuple[Floats, Floats]:
        """For each cell, (2, n, n) logits of background and target, and (4, n, n) distances to the edges."""
        logits, distances = self._head.run(None, {self._template: template, self._search: search})
        return logits[0], distances[0]


@functools.lru_cache(maxsize=2)
def network_of(weights: Weights) -> Network:
    try:
        return Network(weights)
    except Exception as error:  # protobuf and onnxruntime share no narrower base class
        raise ModelUnavailable(
            f"the weights are not NanoTrack v2 ({error}); run `flocktrack models install`"
        ) from None
