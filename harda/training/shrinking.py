"""`shrink`: the plan that distils a model into one tiny network, and how well that went."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from harda.configs import PRESETS, check
from harda.configs.recipe import Member, read_recipe
from harda.configs.schema import Settings
from harda.models import find_backbone
from harda.training.plan import Plan, Track
from harda.training.runner import Trained
from harda.training.stages import find_stage
from harda.training.target.lessons import Lessons

STEPS = 1200
_POOR = 0.8  # agreement


def student_plan(lessons: Lessons, settings: Settings, steps: int | None) -> Plan:
    """`settings` are the teacher's. A network this small trains fastest on the CPU."""
    entry = read_recipe(Path(PRESETS, "recipes", "shrink.toml")).members[0]
    member = Member(backbone=str(entry.backbone), augment=entry.augment)
    backbone = vars(find_backbone(member.backbone))
    own = {name: backbone[name] for name in ("batch_size", "learning_rate")}
    own |= {"backbone": member.backbone, "frontend": member.frontend, "members": 1}
    own |= {"steps": check(Settings, {"steps": STEPS if steps is None else steps}, "shrink").steps}
    # Gains that came after the teacher had answered would make its answers wrong.
    own |= {"scaling_sd": 0.0, "device": "cpu", "precision": "float32"}
    track = Track(member, tuple(map(find_stage, entry.stages)))
    return Plan("shrink", (track,), settings.model_copy(update=own), lessons=lessons)


def judged(student: Trained, lessons: Lessons) -> Trained:
    """With its size, and its agreement with the teacher on the windows that were held out."""
    held_out, parameters = lessons.held_out, sum(weight.numel() for weight in student.model.parameters())
    of_8_bits = sum(weight.numel() for weight in student.model.networks[0].backbone.parameters() if weight.ndim > 1)
    size = of_8_bits + 4 * (parameters - of_8_bits)
    facts = {"parameters": parameters, "bytes_in_c": size, "held_out_windows": len(held_out)}
    remarks = [
        f"This is one network, distilled from a teacher. Its {parameters:,} parameters take {size / 1000:.0f} kB in C."
    ]
    agreement = balanced = None
    if len(held_out):
        theirs, ours = (model.probabilities(held_out).argmax(axis=1) for model in (lessons.teacher, student.model))
        agreement = round(float(np.mean(ours == theirs)), 4)
        balanced = round(float(np.mean([np.mean(ours[theirs == each] == each) for each in np.unique(theirs)])), 4)
        remarks.append(
            f"Its agreement with the teacher is {agreement:.1%} on {len(held_out)} windows that it did not train on, "
            f"and {balanced:.1%} with each of their activities counting equally."
        )
        if balanced < _POOR:
            remarks.append("That is poor. Record more, or keep the teacher.")
    else:
        remarks.append("The recordings are too short to keep any back, so its agreement with the teacher is not known.")
    shrunk = facts | {"agreement": agreement, "balanced_agreement": balanced} | student.summary["target"]
    summary = {key: value for key, value in student.summary.items() if key != "target"}
    return replace(student, summary=summary | {"shrunk": shrunk, "remarks": remarks + summary["remarks"]})
