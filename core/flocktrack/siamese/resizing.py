"""Freeing the backbone and the head from the one input size that they were exported with."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

_EXPORTED_GRID = [1, -1, 16, 16]


def any_size(exported: bytes) -> bytes:
    """Let the last input, and the outputs, have any height and width."""
    model = onnx.load_from_string(exported)
    graph = model.graph
    del graph.value_info[:]
    for value in (graph.input[-1], *graph.output):
        for axis in (2, 3):
            value.type.tensor_type.shape.dim[axis].dim_param = f"{value.name}_{axis}"
    # The head reshapes its correlation to the exported grid; take that shape from the input instead.
    for constant in graph.initializer:
        if list(constant.dims) == [4] and numpy_helper.to_array(constant).tolist() == _EXPORTED_GRID:
            shape, leading, grid = constant.name, f"{constant.name}/leading", f"{constant.name}/grid"
            constant.CopyFrom(numpy_helper.from_array(np.array(_EXPORTED_GRID[:2], np.int64), leading))
            graph.node.insert(0, helper.make_node("Concat", [leading, grid], [shape], axis=0))
            graph.node.insert(0, helper.make_node("Slice", ["/shape", "/two", "/four"], [grid]))
    graph.node.insert(0, helper.make_node("Shape", [graph.input[-1].name], ["/shape"]))
    for name, axis in (("/two", 2), ("/four", 4)):
        graph.initializer.append(numpy_helper.from_array(np.array([axis], np.int64), name))
    return bytes(model.SerializeToString())
