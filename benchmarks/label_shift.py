"""The default recipe on AdaTime's ten HAR pairs, with half the classes gone from the target's train and test data.

python benchmarks/label_shift.py HAR.h5
"""

import sys

import numpy as np

from harda import Adapter, Dataset
from harda.configs.benchmark import find_benchmark
from harda.configs.schema import Settings
from harda.evaluation.scores import score
from harda.evaluation.task import Task

MODELS = {"source-only": Settings(method="source-only", recipe="paper"), "default": Settings()}


def main(path: str) -> None:
    dataset, scores = Dataset(path), []
    for number, pair in enumerate(find_benchmark("adatime-har")[0].pairs):
        source, kept = (
            Task(dataset, pair.source, pair.target).source,
            np.random.default_rng(number).permutation(dataset.info.classes)[:3],
        )
        train, test = (np.isin(dataset.labels(pair.target, split), kept) for split in ("train", "test"))
        target, truth = dataset.windows(pair.target, "train").select(train), dataset.labels(pair.target, "test")[test]
        models = (Adapter.from_settings(settings, dataset.info.spec) for settings in MODELS.values())
        fitted = (model.fit(source.windows, source.labels, target) for model in models)
        scores.append(
            [
                score(truth, each.predict(dataset.windows(pair.target, "test").select(test)))["macro_f1"]
                for each in fitted
            ]
        )
        print(pair, ", ".join(kept), np.round(scores[-1], 3), flush=True)
    print("mean macro F1:", dict(zip(MODELS, np.mean(scores, axis=0).round(3).tolist(), strict=True)))


if __name__ == "__main__":
    main(*sys.argv[1:])
