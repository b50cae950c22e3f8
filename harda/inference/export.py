"""The whole model as one ONNX file, from raw windows to probabilities and novelty."""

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
from harda.inference.saved import ModelInfo
from harda.models.ensemble import NOVEL, Model

try:
    import onnx
    import onnxruntime
    import onnxscript  # noqa: F401 (torch's exporter needs it)
except ImportError as error:
    raise HardaError("Export needs ONNX. Install it in harda's folder: pip install '.[onnx]'") from error

TOLERANCE = 1e-4
_BATCHES = (1, 2, 64)
# Those of onnxruntime 1.14. A phone's build is often older than the newest, which torch would write for.
_OPSET, _IR_VERSION = 18, 8


class _WithNovelty(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model
        self.eval()

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        return self.model.with_novelty(windows)


def export_onnx(path: Path, model: Model, info: ModelInfo) -> float:
    """Write the file only if it agrees with the torch model, and return their largest difference."""
    examples = info.profile.examples(max(_BATCHES), info.spec.shape)
    with _quiet():
        try:
            program = torch.onnx.export(
                _WithNovelty(model),
                (torch.from_numpy(examples[:2]),),  # a batch of one would be taken for a constant
                input_names=["windows"],
                output_names=["probabilities", "novelty"],
                dynamic_shapes=({0: torch.export.Dim("batch")},),
                opset_version=_OPSET,
                dynamo=True,
                verbose=False,
            )
        except torch.onnx.OnnxExporterError as error:
            cause = str(error.__cause__ or error).strip().splitlines()[0]
            raise HardaError(f"The backbone {info.settings.backbone} cannot be exported to ONNX: {cause}") from error
    assert program is not None
    graph = program.model_proto
    graph.ir_version = _IR_VERSION
    for node in graph.graph.node:  # the exporter notes each node's source file, which is no one else's business
        del node.metadata_props[:]
    facts = {"classes": info.classes, "window": info.spec.samples, **info.spec.model_dump(exclude={"shape"})}
    facts |= {"transitions": info.transitions, "unknown_above": NOVEL}
    onnx.helper.set_model_props(graph, {key: json.dumps(value) for key, value in facts.items()})
    content = graph.SerializeToString()

    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    expected = np.column_stack(model.answers(examples))
    results = (np.column_stack(session.run(None, {"windows": examples[:size]})) for size in _BATCHES)
    difference = float(np.max([np.abs(result - expected[: len(result)]).max() for result in results]))
    if not difference <= TOLERANCE:
        raise HardaError(f"The ONNX graph differs from the model by {difference:.2g}, so {path} was not written.")
    write_whole(path, content)
    return difference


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
