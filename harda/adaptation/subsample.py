"""The step that bounds the work on a long target."""

import numpy as np
from pydantic import PositiveInt

from harda.adaptation.arithmetic import evenly_spread, some_of_each
from harda.adaptation.step import Context, Outcome, Step
from harda.model.ensemble import Model
from harda.training.domains import Target


class Subsample(Step):
    """Systematic sampling: keep runs of neighbouring windows from all over a long target, and labelled windows."""

    most: PositiveInt = 8192  # windows
    run: PositiveInt = 16

    def __call__(self, model: Model, target: Target, context: Context) -> Outcome:
        return Outcome(model, target.select(self.rows(target)))

    def rows(self, target: Target) -> np.ndarray:
        count = len(target.windows)
        if count <= self.most:
            return np.arange(count)
        firsts = evenly_spread(count - self.run + 1, max(self.most // self.run, 1))
        rows = np.unique(firsts[:, None] + np.arange(self.run))
        if target.labels is None:
            return rows
        return np.union1d(rows, some_of_each(target.labels, self.most // len(np.unique(target.labels))))
