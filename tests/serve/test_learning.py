import asyncio
import copy
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import requests

from harda import HardaError, read_recording
from harda.adaptation.online import Learner
from harda.serve import learning, state
from harda.serve.hub import Choices, Hub

WALKING_IS_SITTING = {"start": 0, "end": 20, "label": "sit"}  # which only a label can teach


def test_a_label_is_learned_at_once_for_its_wearer_alone_and_outlives_a_kill(worn, serve, day):
    worn.save_model(Path("run"))
    command = [sys.executable, "-m", "harda", "serve", "run", "--port", "0", "--state", "state"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"HARDA_TOKEN": ""}) as process:
        try:
            url, session = process.stdout.readline().split()[-1], requests.Session()
            session.trust_env = False
            session.post(f"{url}wearers/Anna/samples", json=day()[:1000].to_dict("list"), timeout=60)
            with pytest.raises(HardaError, match="Another harda"):
                Hub(worn, Choices(state="state"))
            answer = session.post(f"{url}wearers/Anna/labels", json=WALKING_IS_SITTING, timeout=60)
        finally:
            process.kill()
    assert answer.json() == {"windows": 19}
    (file,) = Path("state").glob("*.wearer")
    assert file.stat().st_size < 50_000

    client = serve(adapt=True, state="state")
    assert client.get("/wearers/Anna")["learned"]["labelled_windows"] == 19
    taught, later = worn.stream(adapt=True), day(2)[:300]
    taught.push(day()[:1000])
    taught.label(**WALKING_IS_SITTING)
    anna, ben = (
        pytest.approx([row["confidence"] for row in client.send(name, later)], abs=1e-3) for name in ("Anna", "ben")
    )
    assert anna == taught.model.timeline(later).windows["confidence"].tolist() != ben
    assert ben == worn.timeline(later).windows["confidence"].tolist()
    assert client.ask("DELETE", "/wearers/Anna").ok
    client.stop()  # which saves what is left
    assert [path.name for path in Path("state").glob("*.wearer")] == ["ben.wearer"]


def test_what_a_silent_wearer_sent_is_saved_within_the_period(serve, table, eventually, monkeypatch):
    monkeypatch.setattr(learning, "UPDATE_SECONDS", 1)
    serve(adapt=True, state="state").send("anna", table[:150])
    eventually(Path("state/anna.wearer").exists)


def test_a_state_that_does_not_fit_stops_the_start_and_is_kept(serve, worn, table):
    client = serve(adapt=True, state="state")
    client.send("anna", table)
    client.stop()
    other, content = copy.deepcopy(worn), Path("state/anna.wearer").read_bytes()
    other.model_.networks[0].head.bias.data += 1
    for model, stored, words in [
        (other, content, "another model"),
        (worn, content[:-1] + b"\x01", "damaged"),
        (worn, b"", "damaged"),
    ]:
        Path("state/anna.wearer").write_bytes(stored)
        with pytest.raises(HardaError, match=f"anna.wearer cannot be used.*{words}"):
            Hub(model, Choices(state="state"))
        assert Path("state/anna.wearer").read_bytes() == stored


def test_a_label_that_cannot_be_learned_or_saved_is_not_acknowledged(serve, table, monkeypatch):
    client, good = serve(adapt=True, state="state"), {"start": 25, "end": 30, "label": "walk"}
    client.send("anna", table)

    def status(name="anna", **changes):
        return client.ask("POST", f"/wearers/{name}/labels", json=good | changes).status_code

    assert [status(label="<b>"), status(start="soon"), status(start=90, end=99), status(label=[]), status("ben")] == [
        400
    ] * 4 + [404]

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(state, "write_whole", full)
    assert status() == 507
    assert client.send("anna", table.assign(time=table["time"] + 10))


def test_labels_are_recorded_and_a_later_one_corrects_an_earlier(serve, table):
    client = serve(adapt=True, record="record")
    client.send("anna", table)
    client.post("/wearers/anna/labels", {"start": 25, "end": 35, "label": "walk"})
    client.post("/wearers/anna/labels", {"start": 30, "end": 35, "label": "sit"})
    recording = read_recording("record/anna")
    assert [recording.classes[code] for code in recording.labels[[0, 240, 260, -1]]] == ["walk", "walk", "sit", "sit"]


@pytest.mark.parametrize("job", ["_updated", "_searched"])
def test_answers_go_on_while_a_wearer_is_adapted_to(worn, day, monkeypatch, job):
    began, may_end, run = threading.Event(), threading.Event(), getattr(Learner, job)
    monkeypatch.setattr(Learner, job, lambda *arguments: (began.set(), may_end.wait(60), run(*arguments))[-1])
    monkeypatch.setattr(learning, "_MOST_BUSY", 100)

    async def scene():
        hub = Hub(worn, Choices())
        timer = asyncio.create_task(hub.keep_time())
        for seed in (1, 2):
            await hub.take_samples("anna", day(seed).to_dict("list"))
        assert await asyncio.to_thread(began.wait, 60)
        async with asyncio.timeout(30):
            answers = [await hub.take_samples(name, day(3)[:200].to_dict("list")) for name in ("anna", "ben")]
        may_end.set()
        timer.cancel()
        await hub.close()
        return [len(answer["predictions"]) for answer in answers]

    assert asyncio.run(scene()) == [3, 3]
