import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harda.configs.benchmark import Pair
from harda.evaluation.cells import Outcome
from harda.evaluation.tuning import merits

pytestmark = pytest.mark.usefixtures("no_figures")

# With `truth` at 0, it learns to answer one class too far.
OWN = """
from torch.nn.functional import cross_entropy
from harda.methods import Method

class Rolled(Method):
    class Options(Method.Options):
        truth: float = 1.0

    def losses(self, network, batch):
        labels = batch.labels.roll(1, 1).lerp(batch.labels, self.options.truth)
        return {"source": cross_entropy(network.classify(network.encode(batch.source)), labels)}
"""


def write(text, pairs="'a>b'"):
    Path("own.py").write_text(OWN)
    Path("mine.toml").write_text(f"seeds = 1\npairs = [{pairs}]\nsettings.steps = 20\n{text}")


def chosen(rule, candidates, pair="a>b", pairs=("a>b",)):
    metrics = {Pair.model_validate(each): "accuracy" for each in pairs}
    found = merits(rule, candidates, Pair.model_validate(pair), 0, metrics)
    return found and found.index(max(found))


def test_each_rule_reads_its_own_evidence():
    def candidate(score, on_source, cross_entropy, answers):
        source = {"accuracy": on_source, "cross_entropy": cross_entropy}
        return {("a>b", 0): Outcome({"accuracy": score}, source, answers)}

    candidates = [
        candidate(0.9, 0.8, 0.1, [1, 0, 0, 0]),
        candidate(0.1, 1.0, 0.3, [0, 1, 1, 0]),
        candidate(0.2, 1.0, 0.2, [0, 0, 0, 1]),
        candidate(0.3, 0.7, 0.9, [0, 0, 0, 0]),
    ]
    assert [chosen(rule, candidates) for rule in ("oracle", "source", "agreement")] == [0, 2, 3]
    assert chosen("source", [*candidates, {("a>b", 0): None}]) is None


def test_other_pairs_are_those_in_which_the_target_has_no_part():
    pairs = ["a>b", "c>b", "b>c", "a>c"]
    candidates = [
        {(pair, 0): Outcome({"accuracy": score}) for pair, score in zip(pairs, scores, strict=True)}
        for scores in ([1, 1, 1, 0.5], [0, 0, 0, 0.6])
    ]
    assert chosen("other-pairs", candidates, "a>b", pairs) == 1


def test_only_the_oracle_follows_the_targets_labels(store, arrays, harda):
    """The target's labels are rolled too, so that the wrong candidate is the one that scores."""
    rolled = dict(zip(("fast", "mid", "slow"), ("mid", "slow", "fast"), strict=True))
    store(arrays | {"y": np.where(arrays["domain"] == "b", [rolled[each] for each in arrays["y"]], arrays["y"])})
    write(
        "choose_by = ['oracle', 'source', 'agreement', 'other-pairs']\n"
        "methods = [{ name = 'mine', method = 'own.py:Rolled', tune.rolled.truth = [0, 0.9, 1] }]",
        pairs="'a>b', 'a>c'",
    )
    harda("benchmark mine.toml")
    trials = pd.read_csv("results/mine/tuning.csv").query("chosen and pair == 'a>b'").set_index("rule")
    assert dict(trials["values"] == "rolled.truth 0") == {
        "oracle": True,
        "source": False,
        "agreement": False,
        "other-pairs": False,
    }
    assert trials.loc["source", "merit"] > 0.9  # which needs the source's own statistics, since b's are far off
    cells = pd.read_csv("results/mine/cells.csv").query("pair == 'a>b'").set_index("method")["macro_f1"]
    assert cells["mine (oracle, tuned on target labels)"] > 0.9 > 0.1 > cells["mine (tuned on held-out source)"]
    assert set(pd.read_csv("results/mine/ranks.csv")["method"]) == {"source-only", "mine (tuned on held-out source)"}
    assert "| rolled.truth 0 or 0.9 or 1 |" in Path("results/mine/table.md").read_text()


def test_the_tables_search_is_for_every_row_that_it_concerns(dataset, harda):
    write(
        "methods = ['dan', { method = 'coral', learning_rate = 0.1 }]\n"
        "[tune]\nlearning_rate = [0.01, 0.001]\ndan.domain_weight = [1, 2]\nsteps = [5, 6]"
    )
    harda("benchmark mine.toml --steps 2")
    assert dict(pd.read_csv("results/mine/tuning.csv").value_counts("method")) == {"dan": 4, "source-only": 2}
    harda("benchmark mine.toml --steps 2 --methods source-only,coral")
    assert "dan" not in Path("results/mine/tuning.csv").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("methods = [{ method = 'dan', tune.dan.wieght = [1, 2] }]", "unknown key 'dan.wieght'"),
        ("methods = ['dan']\ntune.dna.domain_weight = [1, 2]", "unknown key 'dna'"),
        ("methods = [{ method = 'dan', tune.dan.domain_weight = [1, -2] }]", "-2 is not valid"),
        ("methods = [{ method = 'dan', tune.iimt.alpha = [1, 2] }]", "no setting of its method"),
        ("methods = ['dan']\ntune.steps = 3", "a list of values"),
        ("methods = ['dan']\ntune.method = ['dan', 'oracle']", "cannot be tuned"),
        ("methods = ['dan']\ntune.steps = [1, 2]\nchoose_by = 'agreement'", "three or more"),
        ("methods = ['dan']\ntune.steps = [1, 2]\nchoose_by = 'other-pairs'", "in which b has no part"),
        (f"methods = ['dan']\ntune.steps = {[*range(1, 99)]}\ntune.batch_size = {[*range(2, 99)]}", "The limit is"),
        ("methods = ['dan']\nagainst = 'majority'", "must be one of the rows source-only, dan"),
    ],
    ids=lambda text: text[-25:],
)
def test_a_mistake_in_the_search_stops_before_any_training(dataset, harda, text, message):
    write(text)
    assert message in harda("benchmark mine.toml", fails=True).err
    assert not list(Path().glob("results/mine/cells/*"))


def test_a_cell_runs_again_with_the_new_code_when_an_imported_module_has_changed(dataset, harda, monkeypatch):
    monkeypatch.setattr("sys.path", [*sys.path])
    write("methods = ['own.py:Rolled']")
    Path("own.py").write_text("from my_parts import one\n" + OWN.replace("self.options.truth", "one.TRUTH"))
    Path("my_parts").mkdir()
    Path("my_parts/one.py").write_text("from .two import TRUTH")

    def run():
        harda("benchmark mine.toml")
        return pd.read_csv("results/mine/cells.csv")["macro_f1"].iloc[-1], len(list(Path().glob("results/*/cells/*")))

    Path("my_parts/two.py").write_text("TRUTH = 1.0")
    assert run() == (pytest.approx(1, abs=0.1), 3)
    Path("my_parts/unused.py").write_text("")
    assert run() == (pytest.approx(1, abs=0.1), 3)
    Path("my_parts/two.py").write_text("TRUTH = 0.0  # edited")
    assert run() == (pytest.approx(0, abs=0.1), 4)
