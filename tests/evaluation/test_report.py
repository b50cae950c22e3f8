import json
import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score

from harda.data.windows import WindowSpec
from harda.evaluation import intervals


def test_the_report_gives_the_answer_first_and_names_stay_text(store, arrays, harda):
    names = np.where(arrays["y"] == "mid", "<script>$\\x$</script>", arrays["y"])
    store(arrays | {"y": names, "domain": np.where(arrays["domain"] == "b", "<b>", arrays["domain"])})
    harda("adapt --source a --target <b> --steps 40 --recipe paper --out run")
    page, scores = Path("run/report.html").read_text(), json.loads(Path("run/metrics.json").read_text())["scores"]
    before, after = (scores[name]["weighted_f1"] for name in ("source_only", "adapted"))
    assert page.index("Adaptation helped.") < page.index(f"from {before:.3f} to {after:.3f}") < page.index("<table")
    assert "<script" not in page
    assert "&lt;script&gt;$\\x$" in page
    assert "a → &lt;b&gt;" in page
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert page.count("<img") == 2 + 5  # features before and after, and each loss term


def test_with_no_labels_the_report_says_that_it_has_no_score(store, arrays, harda):
    store(arrays | {"y": np.where(arrays["domain"] == "b", "", arrays["y"])})
    harda("adapt --source a --target b --steps 3 --out run")
    page = Path("run/report.html").read_text()
    assert "hints and no score" in page
    assert "agreement on the target" in page
    assert "F1" not in re.sub(r'src="[^"]*"', "", page)


def test_the_interval_widens_when_neighbouring_windows_err_together():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=60).repeat(50)
    predicted = np.where(rng.random(60).repeat(50) < 0.7, truth, (truth + 1) % 3)
    block = intervals.blocks(3000, WindowSpec(shape=(1, 100), stride=10))
    scores = intervals.resampled_weighted_f1(truth, predicted, block)
    assert scores.mean() == pytest.approx(f1_score(truth, predicted, average="weighted"), abs=0.01)
    assert scores.std() == pytest.approx(np.sqrt(0.7 * 0.3 / 60), rel=0.3)  # 60 bouts count, not 3000 windows
