"""Every server here is a real uvicorn on a free port of loopback, in a thread of the test's process."""

import threading
import time
from urllib.parse import quote

import numpy as np
import pytest
import requests

from harda.serve.hub import Choices, Hub
from harda.serve.server import Server


class Client:
    def __init__(self, server):
        self.server, self.url = server, f"http://127.0.0.1:{server.port}"
        self.session = requests.Session()
        self.session.trust_env = False  # no proxy
        self._thread = threading.Thread(target=server.run)
        self._thread.start()

    def ask(self, method, path, **options):
        return self.session.request(method, self.url + path, timeout=60, **options)

    def get(self, path):
        answer = self.ask("GET", path)
        assert answer.ok, answer.text
        return answer.json()

    def post(self, path, message):
        answer = self.ask("POST", path, json=message)
        assert answer.ok, answer.text
        return answer.json()

    def send(self, name, table, **more):
        """The predictions for a table of samples."""
        return self.post(f"/wearers/{quote(name, safe='')}/samples", table.to_dict("list") | more)["predictions"]

    def stop(self):
        self.session.close()
        self.server.stop()
        self._thread.join()


@pytest.fixture
def serve(worn):
    clients = []

    def start(model=worn, token=None, mqtt=None, **choices):
        hub = Hub(model, Choices(**{"adapt": False} | choices))
        clients.append(Client(Server(hub, port=0, token=token, mqtt=mqtt)))
        return clients[-1]

    yield start
    for client in clients:
        client.stop()


@pytest.fixture
def table(day):
    """Five seconds of walking, and five of sitting."""
    return day()[1250:1750].reset_index(drop=True)


@pytest.fixture
def seconds_of():
    return lambda table: [part for _, part in table.groupby(np.floor(table["time"] + 1e-6))]


@pytest.fixture
def assert_as_predicted(worn):
    def check(rows, table, tolerance=2e-4):
        wanted = worn.timeline(table).windows
        assert [row["label"] for row in rows] == wanted["label"].tolist()
        for column, close in (("start", 2e-3), ("end", 2e-3), ("confidence", tolerance)):
            np.testing.assert_allclose([row[column] for row in rows], wanted[column], rtol=0, atol=close)

    return check


@pytest.fixture
def eventually():
    def wait(condition):
        for _ in range(1500):
            if found := condition():
                return found
            time.sleep(0.02)
        raise AssertionError("it never came true")

    return wait


@pytest.fixture
def phone_message():
    """A table in g and rad/s as Sensor Logger would send it: the values are simulated, and the form is its maker's."""

    def make(table, device="pixel", platform="android", without=(), session="r1"):
        sign, gravity, payload = -1 if platform == "ios" else 1, np.array([0, 9.80665, 0]), []
        for *values, seconds in table.to_numpy().tolist():
            total = 9.80665 * np.array(values[:3])
            sensors = {"accelerometer": sign * (total - gravity), "gravity": sign * gravity, "gyroscope": values[3:]}
            sensors |= {"totalacceleration": total, "battery": None}
            for name in sensors.keys() - {*without, *([] if platform == "total" else ["totalacceleration"])}:
                axes = {"level": 0.5} if name == "battery" else dict(zip("xyz", map(float, sensors[name]), strict=True))
                reading = {"name": name, "time": round(seconds * 1e9), "values": axes}
                payload.append(reading | ({"accuracy": 3} if platform == "android" else {}))
        return {"messageId": int(table["time"].iloc[0]), "sessionId": session, "deviceId": device, "payload": payload}

    return make
