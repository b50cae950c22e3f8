"""The step that estimates which classes a target holds."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from harda.adaptation.adabn import AdaBN
from harda.adaptation.arithmetic import expected_shares
from harda.adaptation.step import Context, Outcome, Step
from harda.data.reading.options import some
from harda.model.ensemble import Model
from harda.training.domains import Target
from harda.training.statistics import MOST_DRAWN, drawn_by


class ClassCoverage(Step):
    """Estimate the target's class shares by classify-and-count, to guard against a partial target (Cao et al. 2018).

    Statistics, training and distribution alignment all assume that the target holds every class, and take from it
    only as much as its coverage. With no AdaBN a model tends to lump a new wearer's classes together, and with much
    of it the model finds some that are not there. So a copy with a little of it does the counting.
    """

    probe: Annotated[float, Field(ge=0, le=1)] = 0.3  # that copy's share of AdaBN
    enough: PositiveFloat = 0.4  # of a class's expected share, with which it counts as wholly found
    none_below: NonNegativeFloat = 0.68  # the share of the classes found at which the coverage is 0
    full_above: PositiveFloat = 0.9  # and at which it is 1
    fewest_windows: PositiveInt = 30

    def __call__(self, model: Model, target: Target, context: Context) -> Outcome:
        classes, expected = model.info.class_names, expected_shares(model)
        if len(target.windows) > MOST_DRAWN and self.probe:
            rows, repeats = np.unique(drawn_by(target.sample_weights, MOST_DRAWN), return_counts=True)
            sample = Target(target.windows.select(rows), np.zeros(len(rows), bool), weights=repeats / MOST_DRAWN)
        else:
            sample = target
        predicted = sample.embedding(AdaBN().moved(model, target, self.probe)).probabilities.argmax(axis=1)
        found = np.minimum(np.bincount(predicted, sample.sample_weights, len(classes)) / (self.enough * expected), 1)
        coverage = float(np.interp(found.mean(), [self.none_below, self.full_above], [0, 1]))
        if len(target.windows) < self.fewest_windows:
            coverage = 0.0
        counts = np.bincount(target.embedding(model).probabilities.argmax(axis=1), minlength=len(classes))
        findings = {
            "shares": dict(zip(classes, (counts / counts.sum()).round(3).tolist(), strict=True)),
            "absent": [name for name, each in zip(classes, found, strict=True) if each < 1 / 2],
            "found": round(float(found.mean()), 3),
            "coverage": round(coverage, 3),
        }
        return Outcome(model, target.replace(coverage=coverage), findings, [_in_words(findings)])


def _in_words(findings: dict[str, Any]) -> str:
    shares, absent = findings["shares"], findings["absent"]
    commonest = max(shares, key=shares.get)
    held = f"seems to lack {some(absent, 10)}" if absent else "seems to hold every activity"
    return f"The target {held}. About {shares[commonest]:.0%} of it looks like {commonest}."
