import json
import re
from pathlib import Path

import numpy as np


def test_the_report_gives_the_answer_first_and_names_stay_text(store, arrays, harda):
    names = np.where(arrays["y"] == "mid", "<script>$\\x$</script>", arrays["y"])
    store(arrays | {"y": names, "domain": np.where(arrays["domain"] == "b", "<b>", arrays["domain"])})
    harda("adapt --source a --target <b> --steps 40 --recipe paper --out run")
    page, scores = Path("run/report.html").read_text(), json.loads(Path("run/metrics.json").read_text())["scores"]
    before, after = (scores[name]["weighted_f1"] for name in ("source_only", "adapted"))
    assert page.index("This test cannot tell") < page.index(f"from {before:.3f} to {after:.3f}") < page.index("<table")
    assert "<script" not in page
    assert "&lt;script&gt;$\\x$" in page
    assert "a → &lt;b&gt;" in page
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert page.count("<img") == 2 + 5  # features before and after, and each loss term


def test_with_no_labels_the_report_says_that_it_has_no_score(store, arrays, harda):
    store(arrays | {"y": np.where(arrays["domain"] == "b", "", arrays["y"])})
    harda("adapt --source a --target b --steps 20 --out run")
    page = Path("run/report.html").read_text()
    assert "hints and no score" in page
    assert "of it looks like" in page
    assert "F1" not in re.sub(r'src="[^"]*"', "", page)
