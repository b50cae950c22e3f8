"""The step that bounds the work on a long target."""

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from harda.adaptation.arithmetic import evenly_spread, some_of_each
from harda.adaptation.step import Context, Outcome, Step
from harda.model.ensemble import Model
from harda.training.budget import forward_operations
from harda.training.domains import Target


class Subsample(Step):
    """Systematic sampling: keep runs of neighbouring windows from all over a long target, and labelled windows."""

    most: PositiveInt = 8192  # windows
    most_operations: PositiveFloat = 6e11  # of one pass through the members, so that a costly model keeps fewer
    run: PositiveInt = 16  # windows in a row

    def __call__(self, model: Model, target: Target, context: Context) -> Outcome:
        return Outcome(model, target.select(self.rows(model, target)))

    def rows(self, model: Model, target: Target) -> np.ndarray:
        affordable = int(self.most_operations / (sum(map(forward_operations, model.networks)) + 1))
        most = min(self.most, max(affordable, self.run))
        count = len(target.windows)
        if count <= most:
            return np.arange(count)
        firsts = evenly_spread(count - self.run + 1, max(most // self.run, 1))
        rows = np.unique(firsts[:, None] + np.arange(self.run))
        if target.labels is None:
            return rows
        return np.union1d(rows, some_of_each(target.labels, most // len(np.unique(target.labels))))
