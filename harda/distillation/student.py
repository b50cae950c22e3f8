"""Training the student, and how well that went."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from harda.adaptation import Context
from harda.adaptation.novelty import Novelty
from harda.augment import augmentations
from harda.configs import check
from harda.configs.recipe import Augmentations, Member
from harda.configs.schema import Settings
from harda.data.sensors import devices
from harda.data.windows import WindowArray, Windows, WindowSpec
from harda.distillation.transfer_set import TransferSet, soft_labels
from harda.methods import Batch, Method
from harda.model.decoding import Decoder
from harda.model.ensemble import Model
from harda.networks.batches import batches
from harda.networks.network import Network
from harda.networks.tiny import Tiny
from harda.training import budget
from harda.training.domains import Job, Source, Target
from harda.training.hardware import own_torch_state
from harda.training.progress import progress_bar
from harda.training.stages import Training
from harda.training.statistics import drawn_by
from harda.training.trainer import Trainer

STEPS = 1200
_POOR = 0.8  # agreement
_EXAMPLES = 20_000
_MOST_VALUES, _MOST_OPERATIONS, _FEWEST_COPIES = 2**24, 4e11, 1000  # long windows and costly teachers get fewer copies
_AUGMENT: Augmentations = {"turn": {"degrees": 15}, "warp": {"sd": 0.12, "shift": 0.2}, "vigour": {"sd": 0.25}}
# The source is another person, so its windows are turned further, to where this wearer's may lie.
_SOURCE_AUGMENT: Augmentations = _AUGMENT | {"turn": {"degrees": 40}}
# The teacher also answers for a device that is worn upside down or on the other side, and so the student learns that.
_FLIPPED_AUGMENT: Augmentations = _AUGMENT | {"turn": {"degrees": 30, "mirror": True}}
_FLIPPED_SHARE = 0.3


class Imitation(Method):
    def losses(self, network: Network, batch: Batch) -> dict[str, Tensor]:
        assert batch.pseudo_labels is not None
        return {"teacher": cross_entropy(network.classify(network.encode(batch.target[0])), batch.pseudo_labels)}


class Distillation(Training):
    takes = "windows"
    loss: type[Method] = Imitation


def distil(teacher: Model, chosen: TransferSet, steps: int | None, verbose: bool) -> tuple[Model, dict[str, Any]]:
    """The student, and the facts of its training. A network this small trains fastest on the CPU."""
    info, member = teacher.info, Member(backbone="tiny")
    own: dict[str, Any] = {"batch_size": Tiny.batch_size, "learning_rate": Tiny.learning_rate}
    own |= {"backbone": member.backbone, "frontend": member.frontend, "members": 1}
    own |= {"steps": check(Settings, {"steps": STEPS if steps is None else steps}, "shrink").steps}
    # Gains that came after the teacher had answered would make its answers wrong.
    own |= {"scaling_sd": 0.0, "device": "cpu", "precision": "float32"}
    settings = info.settings.model_copy(update=own)
    examples = _examples(teacher, chosen, own["steps"] * own["batch_size"])
    with own_torch_state(torch.device("cpu")), progress_bar("shrink", own["steps"], verbose) as report:
        trainer = Trainer(Job(info.spec, len(info.classes), None), [member], settings, report=report)
        networks = trainer.train(trainer.new_networks([[]], examples.windows), [[Distillation(pace=2)]], examples)
    student = Model(info, networks, turn=teacher.turn, sharpening=teacher.sharpening, least_motion=teacher.least_motion)
    student, drawn = student.with_info(members=(member,), settings=settings), chosen.source
    if drawn:
        source = Source(drawn.windows, drawn.predicted, 0 * drawn.predicted)
        student = student.replace(novelty=Novelty().of_source(student, source))
    student = Novelty()(student, chosen.wearer, Context(student, trainer)).model
    return student, trainer.summary() | _judged(student, teacher, chosen)


def _examples(teacher: Model, chosen: TransferSet, most: int) -> Target:
    """The teacher costs more than the student, so it answers once, for augmented copies that are then drawn from."""
    spec, rng = teacher.info.spec, np.random.default_rng([teacher.info.settings.seed, 0, 0, 3])
    operations = sum(map(budget.forward_operations, teacher.networks)) + 1
    affordable = max(min(_MOST_VALUES // math.prod(spec.shape), int(_MOST_OPERATIONS / operations)), _FEWEST_COPIES)
    count, wearer = min(_EXAMPLES, affordable, most), chosen.wearer
    of_source = int(chosen.source_share * count)
    assert wearer.weights is not None
    turned, flipped = (
        teacher.turned(wearer.windows),
        int(_FLIPPED_SHARE * (count - of_source) * bool(devices(spec.channels))),
    )
    copies = _augmented(turned, wearer.weights, count - of_source - flipped, _AUGMENT, spec, rng)
    if flipped:
        copies += _augmented(turned, wearer.weights, flipped, _FLIPPED_AUGMENT, spec, rng)
    if chosen.source and of_source:
        copies += _augmented(chosen.source.windows, chosen.source.weights, of_source, _SOURCE_AUGMENT, spec, rng)
    windows = torch.cat(copies).numpy()
    return Target(Windows.of(windows), np.zeros(len(windows), bool), pseudo_labels=soft_labels(teacher, windows))


def _augmented(
    windows: WindowArray,
    weights: np.ndarray,
    count: int,
    chosen: Augmentations,
    spec: WindowSpec,
    rng: np.random.Generator,
) -> list[Tensor]:
    copies, transforms = [], augmentations(chosen, spec)
    for batch in batches(windows, drawn_by(weights, count)):
        for transform in transforms:
            batch = transform(batch, rng)
        copies.append(batch)
    return copies


def _judged(student: Model, teacher: Model, chosen: TransferSet) -> dict[str, Any]:
    """Its size, and its agreement with the teacher on the windows that were held out."""
    held_out, parameters = chosen.held_out, sum(weight.numel() for weight in student.parameters())
    of_8_bits = sum(weight.numel() for weight in student.networks[0].backbone.parameters() if weight.ndim > 1)
    size = of_8_bits + 4 * (parameters - of_8_bits)
    facts = {"parameters": parameters, "bytes_in_c": size, "held_out_windows": len(held_out)}
    remarks = [
        f"This is one network, distilled from a teacher. Its {parameters:,} parameters take {size / 1000:.0f} kB in C."
    ]
    agreement = balanced = None
    if len(held_out):
        theirs, ours = (Decoder(model).decode(model.outputs(held_out)).labels for model in (teacher, student))
        agreement = round(float(np.mean(ours == theirs)), 4)
        balanced = round(float(np.mean([np.mean(ours[theirs == each] == each) for each in np.unique(theirs)])), 4)
        remarks.append(
            f"Its agreement with the teacher is {agreement:.1%} on {len(held_out)} windows of bouts that it did not "
            f"train on, and {balanced:.1%} with each of their activities counting equally."
        )
        if balanced < _POOR:
            remarks.append("That is poor. Record more, or keep the teacher.")
    else:
        remarks.append(
            "The recordings have too few bouts to keep any back, so its agreement with the teacher is not known."
        )
    shrunk = facts | {"agreement": agreement, "balanced_agreement": balanced} | chosen.findings
    return {"shrunk": shrunk, "remarks": [*remarks, *chosen.remarks]}
