"""How well novelty finds activities that the source lacks: its second, sixth, tenth and so on class are taken from it.

python benchmarks/novelty.py DAILY.h5:watch1>watch2 WATCH.h5:left>right [--seeds 3]

The target keeps them, in its train and its test windows. `area` is that under the ROC curve, and `by confidence` the
same for one less the confidence. `caught` and `lost` are the shares of the unknown and of the known
windows that are called unknown.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from few_labels import each_pair, parser_for
from sklearn.metrics import roc_auc_score

from harda.configs.schema import Settings
from harda.evaluation.task import Task, labelled
from harda.training.trainer import Shared


def measured(task: Task, seed: int, trials: Sequence[str], shared: Shared) -> Iterator[dict[str, object]]:
    source, test = task.source, labelled(task.dataset, (task.target,), "test")
    taken = np.unique(source.labels)[1::4]
    labels, is_unknown = np.where(np.isin(source.labels, taken), "", source.labels), np.isin(test.labels, taken)
    for trial in trials:
        target = task.target_windows if trial == "adapted" else None
        model = task.adapter(Settings(seed=seed)).fit(source.windows, labels, target, source.domains, shared=shared)
        is_called = model.predict(test.windows, unknown=True) == "unknown"
        yield {
            "trial": trial,
            "area": roc_auc_score(is_unknown, model.novelty(test.windows)),
            "by confidence": roc_auc_score(is_unknown, -model.predict_proba(test.windows).max(axis=1)),
            "caught": is_called[is_unknown].mean(),
            "lost": is_called[~is_unknown].mean(),
        }


def main(new_shared: type[Shared] = dict) -> None:
    options = parser_for(__doc__, "novelty.csv").parse_args()
    table = each_pair(options, ("adapted", "no target"), measured, new_shared)
    by_pair = table.drop(columns="seed").groupby(["trial", "pair"]).mean()
    print(by_pair.round(3).to_string(), by_pair.groupby("trial").mean().round(3).to_string(), sep="\n\n")


if __name__ == "__main__":
    main()
