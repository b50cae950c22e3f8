import asyncio
import http.client
import json
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
import pytest

from harda import HardaError, read_recording
from harda.data_prep import prepare
from harda.serve import limits, ordering
from harda.serve.guard import Guard
from harda.serve.hub import Choices, Hub
from harda.serve.server import Server


def test_the_server_gives_the_rows_of_predict(serve, table, day, seconds_of, assert_as_predicted):
    client, fast = serve(), day(rate_hz=120)[3000:4200].drop(range(3500, 3580))
    fast = fast.assign(time=fast["time"] + np.random.default_rng(0).uniform(0, 0.002, len(fast)))
    rows = [row for part in seconds_of(table) for row in client.send("anna", part)]
    assert_as_predicted(rows, table)
    assert_as_predicted(client.send("ben", fast, last=True), fast)
    assert_as_predicted(client.send("cleo", table.drop(columns="time")), table.assign(time=table["time"] - 25))

    assert [each["id"] for each in client.get("/wearers")["wearers"]] == ["anna", "ben", "cleo"]
    anna = client.get("/wearers/anna")
    assert anna["prediction"] == rows[-1]
    assert [each["label"] for each in anna["timeline"]] == ["walk", "sit"]
    assert (anna["timeline"][0]["start"], anna["timeline"][1]["end"]) == (25, 35)
    assert client.get("/health")["wearers"] == 3


def test_messages_out_of_order_or_repeated_change_nothing(serve, table, seconds_of, assert_as_predicted):
    client, parts = serve(), seconds_of(table)
    rows = [row for place in (0, 2, 1, 1, 3, 6, 5, 6, 4, 0, 7, 8, 9, 9) for row in client.send("anna", parts[place])]
    assert_as_predicted(rows, table)


def test_a_lost_message_is_a_gap(serve, table, seconds_of, assert_as_predicted, eventually, monkeypatch):
    monkeypatch.setattr(ordering, "WAIT_SECONDS", 0.2)
    client, parts = serve(), seconds_of(table)
    lost = parts.pop(6)
    rows = [row for part in parts for row in client.send("anna", part)]
    eventually(lambda: client.get("/wearers/anna")["prediction"]["end"] == 35)
    assert_as_predicted(rows + client.send("anna", lost), pd.concat(parts))  # which comes too late


def test_a_device_that_starts_its_clock_again_is_not_taken_for_a_repeat(serve, table, day, assert_as_predicted):
    client, again = serve(), day(seed=2)[1250:1450]
    client.send("anna", table)
    assert_as_predicted(client.send("anna", again), again)
    assert client.get("/wearers/anna")["timeline"] == [{"start": 25, "end": 29, "label": "walk"}]


SIX = dict.fromkeys(("acc_x", "acc_y", "acc_z", "gyro_x", "gyro_y", "gyro_z"), (0.5,) * 100)
MISTAKES = [
    ("{", 400, "not JSON"),
    ("[" * 100_000, 400, "not JSON"),
    ([1, 2], 400, "JSON object"),
    ({}, 400, "a list for each channel: acc_x"),
    ({"acc_x": [1], "acc_y": [1], "acc_z": [1]}, 400, "gyro_x"),
    (SIX | {"acc_x": [1]}, 400, "the same length"),
    (SIX | {"acc_x": ["a"] * 100}, 400, "numbers"),
    (SIX | {"acc_x": [10**400] * 100}, 400, "numbers"),
    (SIX | {"time": [1, 2]}, 400, "100 samples but 2 times"),
    (SIX | {"time": {"a": 1}}, 400, "times in seconds"),
    (SIX | {"time": list(range(0, 2000, 20))}, 400, "in seconds"),
    (SIX | {"a" * 101: [1]}, 400, "names of 100"),
    (dict.fromkeys(SIX, (0,) * 31_000), 413, "600 s"),
]


def test_bad_input_is_named_and_disturbs_nobody(serve, table, assert_as_predicted):
    client = serve()
    rows = client.send("anna", table[:220])
    for message, status, words in MISTAKES:
        answer = client.ask(
            "POST", "/wearers/ben/samples", data=message if isinstance(message, str) else json.dumps(message)
        )
        assert (answer.status_code, words in answer.json()["error"]) == (status, True), answer.text
    assert client.ask("GET", "/wearers/ben").status_code == 404
    assert client.ask("POST", "/wearers/anna/samples", json={"acc_x": [1]}).status_code == 400
    assert_as_predicted(rows + client.send("anna", table[220:]), table)


def test_a_large_message_is_refused_before_it_is_sent(serve):
    client = serve()
    connection = http.client.HTTPConnection("127.0.0.1", client.server.port, timeout=30)
    connection.request("POST", "/sensor-logger", headers={"Content-Length": str(limits.MOST_BYTES + 1)})
    assert connection.getresponse().status == 413
    connection.close()
    assert client.ask("POST", "/sensor-logger", data=iter([b" " * 2**20] * 2 + [b"{}"])).status_code == 413


def test_a_wearer_past_the_limit_is_refused_until_another_is_deleted(serve, table):
    client = serve(max_wearers=1)
    client.send("anna", table[:10])
    assert client.ask("POST", "/wearers/ben/samples", json=SIX).status_code == 429
    assert client.ask("DELETE", "/wearers/anna").ok
    assert client.ask("DELETE", "/wearers/anna").status_code == 404
    assert client.send("ben", table[:100])


def test_wearers_share_batches_and_a_backlog_is_limited(worn, table, seconds_of, assert_as_predicted, monkeypatch):
    hub, sizes, encode = Hub(worn, Choices(adapt=False)), [], worn.model_.encode

    async def at_once(messages):
        taken = (hub.take_samples(name, part.to_dict("list")) for name, part in messages)
        return await asyncio.gather(*taken, return_exceptions=True)

    with monkeypatch.context() as patch:
        patch.setattr(worn.model_, "encode", lambda x, shared: sizes.append(len(x)) or encode(x, shared))
        answers = asyncio.run(at_once((str(number), table[50 * number :]) for number in range(5)))
    assert sizes == [9 + 8 + 7 + 6 + 5]
    assert_as_predicted(answers[3]["predictions"], table[150:])
    answers = asyncio.run(at_once([("anna", table)] * 20 + [("ben", table)]))
    assert [getattr(answer, "status", 200) for answer in answers] == [200] * 16 + [429] * 4 + [200]


@pytest.mark.parametrize("token", [None, "secret"])
def test_on_loopback_other_sites_and_host_names_are_refused(serve, token):
    client = serve(token=token)
    client.session.headers["Authorization"] = f"Bearer {token}"
    for headers, status in [
        ({"Host": "localhost:1"}, 200),
        ({"Origin": client.url}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ]:
        assert client.ask("GET", "/wearers", headers=headers).status_code == status, headers
        assert client.ask("POST", "/wearers/anna/samples", json=SIX, headers=headers).status_code == status, headers


def test_every_route_needs_the_token(serve):
    client = serve(token="sécret")
    routes = [("GET", path) for path in ("/", "/health", "/wearers", "/wearers/anna")] + [("DELETE", "/wearers/anna")]
    for method, path in [
        *routes,
        ("POST", "/sensor-logger"),
        ("POST", "/wearers/anna/labels"),
        ("POST", "/wearers/anna/samples"),
    ]:
        assert client.ask(method, path).status_code == 401
        assert client.ask(method, path, headers={"Authorization": "Bearer wrong"}).status_code == 401
        assert client.ask(method, path, params={"token": "sécret"}).status_code != 401


def test_off_loopback_there_is_always_a_token():
    tokens = [Guard(host, token).token for host in ("0.0.0.0", "::", "192.0.2.1") for token in (None, "")]
    assert len(set(tokens)) == 6
    assert min(map(len, tokens)) > 20
    assert (Guard("0.0.0.0", "mine").token, Guard("127.0.0.1", None).token, Guard("::1", None).token) == (
        "mine",
        None,
        None,
    )


def test_samples_are_stored_only_on_request_and_names_are_never_paths(serve, table):
    serve().send("anna", table)
    assert not list(Path().iterdir())
    client, names = serve(record="deep/record"), ["anna", "Anna", "../../out", "a/b", ".hidden", "安娜"]
    for name in names:
        client.send(name, table[:200])
    assert [each["id"] for each in client.get("/wearers")["wearers"]] == names
    files = [path for path in Path().rglob("*") if path.is_file()]
    assert {path.parent.parent for path in files} == {Path("deep/record")}
    assert len({path.parent.name.lower() for path in files}) == len(names)
    for name in ("a" * 101, "a\nb"):
        assert client.ask("POST", f"/wearers/{quote(name)}/samples", json=SIX).status_code in (400, 404)


def test_what_is_recorded_can_be_prepared_and_is_erased_with_its_wearer(serve, table, seconds_of, phone_message):
    client, dated = serve(record="record"), table.assign(time=table["time"] + 1.7e9)
    for part in seconds_of(dated):
        client.send("anna", part)
        client.post("/sensor-logger", phone_message(part, "ben", "ios"))
    for name in ("anna", "ben"):
        recording = read_recording(next(Path("record", name).iterdir()))
        np.testing.assert_allclose(recording.signal, table.to_numpy()[:, :6], atol=1e-4)
    client.send("anna", table)  # on another clock, and so in another file
    assert prepare("recordings", "record", "set.h5", window="1s").domains == ["anna", "ben"]

    Path("record/anna/notes.txt").write_text("mine")
    client.stop()
    later = serve(record="record")
    assert later.ask("DELETE", "/wearers/anna").ok and later.ask("DELETE", "/wearers/ben").ok
    assert sorted(Path("record").rglob("*")) == [Path("record/anna"), Path("record/anna/notes.txt")]


def test_a_port_in_use_is_named(serve, worn):
    with pytest.raises(HardaError, match="another --host or --port"):
        Server(Hub(worn, Choices()), port=serve().server.port)


def test_an_event_is_an_alarm_at_once_and_then_the_event_of_a_file(serve, fall_detector, stumbling, seconds_of):
    client, table = serve(fall_detector), stumbling(1, 52).drop(columns="label")
    messages = [part.to_dict("list") for part in seconds_of(table)] + [{"last": True}]
    answers = [client.post("/wearers/anna/samples", message) for message in messages]
    alarms, events = (
        pd.DataFrame(row | {"second": second} for second, answer in enumerate(answers) for row in answer[kind])
        for kind in ("alarms", "events")
    )
    pd.testing.assert_frame_equal(events.drop(columns="second"), fall_detector.events(table), atol=2e-4)
    assert alarms["start"].tolist() == events["start"].tolist() == pytest.approx([10, 30, 50], abs=1)
    assert (alarms["second"] < events["second"]).all()
