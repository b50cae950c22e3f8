"""The examples in the docs, run as they stand but with short training."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harda import load, read_recording
from harda.configs.schema import RunSettings
from harda.methods import table_owners
from harda.training import budget, shrinking

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture
def run_page(harda, monkeypatch):
    monkeypatch.setattr(budget, "_MOST_STEPS", 12)
    rng, times = np.random.default_rng(0), np.arange(3000) / 50

    def sensor(hz):
        return np.sin(2 * np.pi * np.cumsum(hz) / 50)[:, None] + rng.normal(0.5, 0.1, (3000, 3))

    Path("recordings/anna").mkdir(parents=True)
    Path("recordings/ben/monday").mkdir(parents=True)
    for name, hz in {"walk_1": 2, "walk_2": 2, "sit_1": 0.2}.items():
        signal = np.column_stack([times, sensor(np.full(3000, hz)), sensor(np.full(3000, hz))])
        pd.DataFrame(signal, columns=["time", "ax", "ay", "az", "gx", "gy", "gz"]).to_csv(f"recordings/anna/{name}.csv")
    for name in ("Accelerometer", "Gyroscope"):
        signal = np.column_stack([times, sensor(np.where(times < 30, 2, 0.2))])
        pd.DataFrame(signal, columns=["time", "x", "y", "z"]).to_csv(f"recordings/ben/monday/{name}.csv")

    def run(page):
        ran = 0
        for language, code in re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
            if named := re.match(r"# (\w+\.\w+)\n", code):
                Path(named[1]).write_text(code)
            elif language == "python":
                exec(code, {})
                ran += 1
            elif language == "sh" and "opportunity" not in code:  # that one downloads
                commands = [shlex.split(line, comments=True) for line in code.splitlines() if line.startswith("harda ")]
                ran += len([harda("", *words[1:]) for words in commands])
        return ran

    return run


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/recordings.md",
        "docs/benchmarks.md",
        "docs/rivals.md",
        "docs/reference.md",
        "docs/recipes.md",
        "docs/labels.md",
        "docs/contributing.md",
    ],
)
def test_a_pages_examples_run(run_page, page):
    assert run_page(page)


def test_the_microcontroller_pages_example_compiles(run_page, monkeypatch):
    monkeypatch.setattr(shrinking, "STEPS", 12)
    run_page("docs/microcontroller.md")
    code = re.findall(r"```c\n(.*?)```", (ROOT / "docs/microcontroller.md").read_text(), re.DOTALL)[0]
    Path("use.c").write_text("void show(const char *, float);\n" + code)
    if shutil.which("cc"):
        subprocess.run(["cc", "-std=c99", "-Wall", "-Werror", "-c", "use.c"], check=True)


def test_the_onnx_example_runs_without_torch_and_gives_the_streams_labels(run_page, new_process):
    run_page("docs/deployment.md")
    samples = read_recording("recordings/ben/monday", rate=50).signal
    np.save("samples.npy", samples)
    script = """
import sys
sys.modules["torch"] = sys.modules["harda"] = None
import numpy, live
print(*(label for label, _ in live.labels(numpy.array_split(numpy.load("samples.npy"), 77))))"""
    assert new_process("-c", script).split() == [each.label for each in load("run").stream().push(samples)]
    assert len(Path("live.py").read_text().splitlines()) <= 25


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]+)#?([\w-]*)\)", page.read_text()):
        assert (page.parent / file).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / file).read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_every_setting_is_in_the_reference():
    reference = (ROOT / "docs/reference.md").read_text()
    schemas = [RunSettings, *(method.Options for method in table_owners().values())]
    assert [key for schema in schemas for key in schema.model_fields if f"`{key}`" not in reference] == []
