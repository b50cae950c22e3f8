import json
from pathlib import Path

import pytest
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import harda

MODEL = Path("run/model.safetensors")


@pytest.fixture(autouse=True)
def _saved(_in_an_empty_folder, waves):
    harda.Adapter(recipe="paper", steps=1, channels=["x", "y", "z"], rate_hz=50, stride=8).fit(*waves()).save("run")


def test_the_model_file_alone_is_enough():
    model = harda.load(MODEL.rename("alone.safetensors"))
    assert (model.channels, model.rate_hz, model.stride) == (("x", "y", "z"), 50, 8)
    assert model.classes_.tolist() == ["fast", "mid", "slow"]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data[:-10],
        lambda data: data[:-1] + bytes([data[-1] ^ 1]),
        lambda data: data.replace(b"mid", b"mad"),
    ],
)
def test_a_damaged_file_is_refused(spoil):
    MODEL.write_bytes(spoil(MODEL.read_bytes()))
    with pytest.raises(harda.HardaError, match="damaged"):
        harda.load("run")


def test_a_newer_format_is_refused():
    with safe_open(MODEL, "pt") as file:
        header = json.loads(file.metadata()["harda"])
    header["format_version"] += 1
    save_file(load_file(MODEL), "newer.safetensors", {"harda": json.dumps(header)})
    with pytest.raises(harda.HardaError, match="newer harda"):
        harda.load("newer.safetensors")


def test_a_file_that_names_code_does_not_run_it():
    Path("mine.py").write_text("open('ran', 'w').close()")
    model = harda.load("run")
    settings = model.settings_.model_copy(update={"backbone": "mine.py:Net", "method": "mine.py:Loss"})
    model.model_ = model.model_.with_info(settings=settings)
    model.save("other")
    with pytest.raises(harda.HardaError, match="holds no code"):
        harda.load("other")
    assert not Path("ran").exists()


def test_a_loaded_model_does_not_change_with_its_file(waves):
    model, x = harda.load("run"), waves()[0]
    before = model.novelty(x)
    with MODEL.open("r+b") as file:
        file.write(bytes(MODEL.stat().st_size))
    assert (model.novelty(x) == before).all()
