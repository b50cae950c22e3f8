"""The whole model as one ONNX file, from raw windows to probabilities and novelty."""

import copy
import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from harda.errors import HardaError
from harda.files import write_whole
from harda.model.ensemble import Model, Outputs

try:
    import onnx
    import onnxruntime
    from onnx_ir.passes import common as passes
    from onnxscript import ir, optimizer, rewriter
    from onnxscript.rewriter.rules import common as rules
except ImportError as error:
    raise HardaError("Export needs ONNX. Install it in harda's folder: pip install '.[onnx]'") from error

TOLERANCE = 1e-4
_TOLERANCE_OF_SHORT, _FEWEST_SHORTENED = TOLERANCE / 2, 8192
_BATCHES = (1, 2, 64)
# Those of onnxruntime 1.14. A phone's build is often older than the newest, which torch would write for.
_OPSET, _IR_VERSION = 18, 8


class _Shared(nn.Module):
    """The model as a graph in which a front end that members share stands once."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model, frontends = model, model.shared_frontends()
        self.places = list(map(frontends.index, frontends))
        self.eval()

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.model(windows, [self.model.networks[place].frontend for place in self.places])


def export_onnx(path: Path, model: Model) -> float:
    """Write the file only if it agrees with the torch model, and return their largest difference."""
    info = model.info
    examples = info.profile.examples(max(_BATCHES), info.spec.shape)
    with _quiet():
        try:
            program = torch.onnx.export(
                _Shared(model),
                (torch.from_numpy(examples[:2]),),  # a batch of one would be taken for a constant
                input_names=["windows"],
                output_names=list(Outputs._fields),
                dynamic_shapes=({0: torch.export.Dim("batch")},),
                opset_version=_OPSET,
                dynamo=True,
                optimize=False,
                verbose=False,
            )
        except torch.onnx.OnnxExporterError as error:
            cause = str(error.__cause__ or error).strip().splitlines()[0]
            raise HardaError(f"The backbone {info.settings.backbone} cannot be exported to ONNX: {cause}") from error
    assert program is not None
    _simplify(program.model)
    graph = program.model_proto
    graph.ir_version = _IR_VERSION
    for node in graph.graph.node:  # the exporter notes each node's source file, which is no one else's business
        del node.metadata_props[:]
    facts = {"classes": info.classes, "window": info.spec.samples, **info.spec.model_dump(exclude={"shape"})}
    facts |= {"transitions": info.transitions, "unknown_above": info.constants.unknown_above}
    facts["events"] = info.events and info.events.model_dump()
    onnx.helper.set_model_props(graph, {key: json.dumps(value) for key, value in facts.items()})

    expected = np.column_stack(model.outputs(examples))
    content = _with_short_weights(graph).SerializeToString()
    if not (difference := _difference(content, examples, expected)) <= _TOLERANCE_OF_SHORT:
        difference = _difference(content := graph.SerializeToString(), examples, expected)
    if not difference <= TOLERANCE:
        raise HardaError(f"The ONNX graph differs from the model by {difference:.2g}, so {path} was not written.")
    write_whole(path, content)
    return difference


def _simplify(graph: ir.Model) -> None:
    """The exporter's own optimiser takes 1e-8 for zero, and so drops the terms that keep a divisor from being zero."""
    optimizer.inline(graph)
    optimizer.fold_constants(graph, onnx_shape_inference=True)
    reshapes = [rules.materialize_reshape_shape_rule, rules.reshape_reshape_rule]
    rewriter.rewrite(graph, [*reshapes, rules.fuse_batchnorm_into_gemm_rule])
    passes.LiftConstantsToInitializersPass(lift_all_constants=True, size_limit=0)(graph)
    passes.DeduplicateInitializersPass()(graph)
    passes.CommonSubexpressionEliminationPass()(graph)


def _difference(content: bytes, examples: np.ndarray, expected: np.ndarray) -> float:
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    results = (np.column_stack(session.run(None, {"windows": examples[:size]})) for size in _BATCHES)
    return float(np.max([np.abs(result - expected[: len(result)]).max() for result in results]))


def _with_short_weights(graph: onnx.ModelProto) -> onnx.ModelProto:
    """A copy of half the size: large weights are 16-bit whole numbers and a scale, joined when it loads."""
    short, nodes = copy.deepcopy(graph), []
    for tensor in list(short.graph.initializer):
        values, name = onnx.numpy_helper.to_array(tensor), tensor.name
        if values.dtype == np.float32 and values.ndim > 1 and values.size >= _FEWEST_SHORTENED:
            scale = np.abs(values).max(axis=tuple(range(1, values.ndim)), keepdims=True).clip(1e-30) / 32767
            tensor.CopyFrom(onnx.numpy_helper.from_array((values / scale).round().astype(np.int16), f"{name}.short"))
            short.graph.initializer.append(onnx.numpy_helper.from_array(scale, f"{name}.scale"))
            nodes.append(onnx.helper.make_node("Cast", [f"{name}.short"], [f"{name}.whole"], to=onnx.TensorProto.FLOAT))
            nodes.append(onnx.helper.make_node("Mul", [f"{name}.whole", f"{name}.scale"], [name]))
    for node in reversed(nodes):
        short.graph.node.insert(0, node)
    return short


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter warns of its own internals. The check after it is what counts."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
