import numpy as np
import pytest


@pytest.fixture
def dated(table):
    return table.assign(time=table["time"] + 1_710_496_800)


@pytest.mark.parametrize(
    ("platform", "without", "query"),
    [
        ("android", (), ""),
        ("ios", (), ""),
        ("total", ("accelerometer", "gravity"), ""),
        ("standard", (), "?signs=android"),
    ],
)
def test_any_phone_gives_the_rows_of_predict(
    serve, dated, seconds_of, phone_message, assert_as_predicted, platform, without, query
):
    client, parts = serve(), seconds_of(dated)
    messages = [phone_message(parts[place], "a", platform, without) for place in (0, 1, 3, 2, 2, 4, 5, 7, 6, 8, 9)]
    rows = [row for message in messages for row in client.post(f"/sensor-logger{query}", message)["predictions"]]
    assert_as_predicted(rows, dated)


def test_sensors_with_instants_and_rates_of_their_own_are_brought_together(
    serve, day, seconds_of, phone_message, assert_as_predicted
):
    fine = day(rate_hz=400)[27 * 400 : 33 * 400]
    client, rows = serve(), []
    for part in seconds_of(fine):
        message = phone_message(part[2::4], without=["gyroscope"])
        message["payload"] += phone_message(part[::2], without=["accelerometer", "gravity"])["payload"][::-1]
        rows += client.post("/sensor-logger", message)["predictions"]
    rows += client.post("/sensor-logger", phone_message(fine[:4], session="r2"))["predictions"]
    assert_as_predicted(rows, fine[2::4], tolerance=0.01)


@pytest.mark.parametrize("samples_a_message", [50, 10])
def test_the_wearer_is_told_in_the_app_that_a_sensor_is_off(serve, dated, phone_message, samples_a_message):
    client = serve()
    for first in range(0, 50, samples_a_message):
        message = phone_message(dated[first : first + samples_a_message], without=["gyroscope", "gravity"])
        answer = client.ask("POST", "/sensor-logger", json=message)
    assert (answer.status_code, answer.text[:34]) == (499, "harda needs Gravity and Gyroscope.")
    assert client.get("/wearers/pixel")["warnings"] == [answer.text]
    assert client.post("/sensor-logger", phone_message(dated[100:], session="r2"))["predictions"]
    assert client.get("/wearers/pixel")["warnings"] == []


def test_no_window_spans_a_time_when_one_sensor_was_silent(serve, dated, phone_message):
    message = phone_message(dated, without=["gyroscope"])
    message["payload"] += phone_message(dated.drop(range(200, 300)), without=["accelerometer", "gravity"])["payload"]
    starts = [row["start"] for row in serve().post("/sensor-logger", message)["predictions"]]
    np.testing.assert_allclose(np.array(starts) - dated["time"][0], [0, 1, 2, 6, 7, 8], atol=1e-3)


def test_the_test_button_succeeds_and_other_messages_are_named(serve, dated, phone_message):
    client, good = serve(), phone_message(dated[:5])
    assert client.post("/sensor-logger", good | {"payload": [{"name": "test"}]}) == {"predictions": []}
    reading = {"name": "gravity", "time": 1, "values": {"x": 0, "y": 0, "z": 0}}
    payloads = [None, 3, [3], [{"name": []}], *([reading | wrong] for wrong in ({"time": None}, {"values": [1]}))]
    for message in [{}, good | {"deviceId": ["a"]}, *(good | {"payload": payload} for payload in payloads)]:
        assert client.ask("POST", "/sensor-logger", json=message).status_code == 400, message
    assert client.get("/wearers")["wearers"] == []


def test_a_model_that_can_do_without_a_gyroscope_says_so_and_goes_on(serve, worn, dated, phone_message, monkeypatch):
    monkeypatch.setattr(type(worn.info_), "optional_channels", [3, 4, 5])
    client = serve()
    answer = client.ask("POST", "/sensor-logger", json=phone_message(dated, without=["gyroscope"]))
    assert (answer.status_code, answer.text[:36]) == (499, "harda needs Gyroscope to do its best")
    wanted = worn.timeline(dated.assign(gyro_x=0.0, gyro_y=0.0, gyro_z=0.0)).windows["confidence"].iloc[-1]
    assert client.get("/wearers/pixel")["prediction"]["confidence"] == pytest.approx(wanted, abs=2e-4)
