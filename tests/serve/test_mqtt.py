import json
import os
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from harda import HardaError

MOSQUITTO = shutil.which("mosquitto", path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"]))
pytestmark = pytest.mark.skipif(not MOSQUITTO, reason="the broker mosquitto is not installed")


class Mosquitto:
    def __init__(self, eventually):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url, self._eventually, self.process = f"mqtt://127.0.0.1:{self.port}", eventually, None

    def start(self, anonymous="true"):
        Path("broker.conf").write_text(f"listener {self.port} 127.0.0.1\nallow_anonymous {anonymous}\n")
        self.process = subprocess.Popen([MOSQUITTO, "-c", "broker.conf"], stderr=subprocess.DEVNULL)
        self._eventually(self._listens)

    def _listens(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def broker(eventually):
    broker = Mosquitto(eventually)
    broker.start()
    yield broker
    broker.stop()


@pytest.fixture
def device(broker, eventually):
    """A client of the broker. `heard` has the messages under harda/, by topic, from when the server is online."""
    clients = []

    def connect():
        clients.append(client := Client(CallbackAPIVersion.VERSION2))
        client.heard = {}
        client.on_message = lambda _, __, got: client.heard.setdefault(got.topic, []).append(got.payload.decode())
        client.connect("127.0.0.1", broker.port)
        client.subscribe("harda/#")
        client.loop_start()
        eventually(lambda: "online" in client.heard.get("harda/status", ()))
        return client

    yield connect
    for client in clients:
        client.disconnect()
        client.loop_stop()


def test_samples_from_the_broker_are_answered_there(
    broker, device, serve, table, seconds_of, phone_message, assert_as_predicted, eventually
):
    server, client = serve(mqtt=broker.url), device()
    client.publish("harda/ben/samples", "{")
    client.publish("sensor-logger", json.dumps(phone_message(table[:50], "cleo", without=["gyroscope"])))
    for part in seconds_of(table):
        client.publish("harda/anna/samples", json.dumps(part.to_dict("list")))
        client.publish("sensor-logger", json.dumps(phone_message(part, "a/+/#")))
    server.send("dora", table)
    for name in ("anna", "a%2F%2B%2F%23", "dora"):
        topic = f"harda/{name}/predictions"
        eventually(lambda topic=topic: len(client.heard.get(topic, ())) == 9)
        assert_as_predicted([json.loads(row) for row in client.heard[topic]], table)
    assert "not JSON" in client.heard["harda/ben/errors"][0]
    assert "needs Gyroscope" in client.heard["harda/cleo/errors"][0]
    server.stop()
    eventually(lambda: client.heard["harda/status"][-1] == "offline")


def test_the_server_outlives_a_restart_of_the_broker(broker, device, serve, table, eventually):
    server = serve(mqtt=broker.url, adapt=True)
    server.get("/health")
    broker.stop()
    assert server.send("anna", table)
    broker.start()
    client = device()
    client.publish("harda/ben/samples", json.dumps(table.to_dict("list")))
    eventually(lambda: "harda/ben/predictions" in client.heard)
    client.publish("harda/ben/labels", json.dumps({"start": 32, "end": 35, "label": "sit"}))
    eventually(lambda: server.get("/wearers/ben")["learned"]["labelled_windows"] == 3)


def test_a_broker_that_cannot_be_used_is_named_without_the_password(broker, serve):
    broker.stop()
    broker.start(anonymous="false")
    for url, words in [(broker.url.replace("//", "//me:hush@"), "not authori"), ("me:hush@broker", "takes mqtt://")]:
        with pytest.raises(HardaError, match=words) as caught:
            serve(mqtt=url)
        assert "hush" not in str(caught.value)
