from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from harda.evaluation.comparison import compare, fewest_pairs, holm


def test_ranks_wins_and_tests_worked_by_hand():
    gains = np.arange(1, 8) / 100
    scores = pd.DataFrame({"base": 0.5, "ahead": 0.5 + gains, "mixed": 0.5 + gains / 2 * [1, 0, -1, -1, -1, -1, -1]}).T
    table = compare(scores, "base")
    assert dict(table["rank"]) == pytest.approx({"ahead": 1, "base": (3 + 2.5 + 5 * 2) / 7, "mixed": 19.5 / 7})
    assert table.loc["mixed", ["wins", "ties", "losses"]].tolist() == [1, 1, 5]
    # Of the 2^7 ways to give signs, one is as good; of the 2^6, two are as bad. Both sides count.
    assert table.loc[["ahead", "mixed"], "p"].tolist() == pytest.approx([2 / 2**7, 4 / 2**6])
    assert table.loc[["ahead", "mixed"], "corrected_p"].tolist() == pytest.approx([4 / 2**7, 4 / 2**6])
    assert compare(scores.loc[["base"] * 2].set_axis(["base", "copy"]), "base").loc["copy", "p"] == 1


def test_holms_correction_by_hand():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])).tolist() == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert (fewest_pairs(1), fewest_pairs(12), fewest_pairs(13)) == (6, 9, 10)  # 24 / 512 < 0.05 < 26 / 512


def test_seeds_are_not_counted_as_pairs_and_the_figures_keep_names_as_text(store, arrays, harda):
    arrays["x"][180:] += 9
    store(arrays)
    Path("mine.toml").write_text(
        "seeds = 4\npairs = ['a>b', 'a>c']\nagainst = 'source-only'\nsettings.steps = 8\n"
        "methods = [{ name = '<b>$\\x$', method = 'target-stats' }]"
    )
    out = harda("benchmark mine.toml").out
    row = pd.read_csv("results/mine/ranks.csv").iloc[0]
    assert row[["method", "rank", "wins", "losses", "p"]].tolist() == ["<b>$\\x$", 1, 2, 0, 0.5]
    assert "cannot tell" in out
    assert "too few to show any difference: that takes at least 6" in out
    assert "Null" not in Path("results/mine/table.md").read_text()
    for name in ("scores", "ranks"):
        assert Path(f"results/mine/{name}.pdf").read_bytes().startswith(b"%PDF")
        assert "<b>$\\x$" in ElementTree.parse(f"results/mine/{name}.svg").getroot().itertext()
