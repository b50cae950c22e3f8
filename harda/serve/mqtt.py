"""Messages from an MQTT broker to the hub, and predictions back. In a topic, a wearer's name is percent-encoded."""

import asyncio
import json
import logging
import os
import queue
import threading
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from harda.errors import HardaError
from harda.serve.hub import Hub
from harda.serve.limits import checked_name, parsed

_PHONES = "sensor-logger"
_TOPICS = (_PHONES, "harda/+/samples", "harda/+/labels")
_STATUS = "harda/status"
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_CONNECT_SECONDS = 10
_MOST_IN_HAND = 1024  # messages of all wearers; then the broker has to wait
_log = logging.getLogger("harda.serve")


class Broker:
    """paho's thread holds the connection, and makes it again when it breaks."""

    def __init__(self, url: str, hub: Hub) -> None:
        try:
            parts = urlsplit(url)
            self._host, self._port = parts.hostname or "", parts.port or _PORTS[parts.scheme]
            if not self._host or parts.scheme not in _PORTS:
                raise ValueError("no host or scheme")
        except (ValueError, KeyError):  # the message must not repeat a password
            raise HardaError("--mqtt takes mqtt://HOST[:PORT], or mqtts:// for TLS, with USER@ if needed.") from None
        self._hub, self._client = hub, Client(CallbackAPIVersion.VERSION2)
        if parts.username:
            password = unquote(parts.password or "") or os.environ.get("HARDA_MQTT_PASSWORD")
            self._client.username_pw_set(unquote(parts.username), password)
        if parts.scheme == "mqtts":
            self._client.tls_set()
        self._client.will_set(_STATUS, "offline", qos=1, retain=True)
        self._client.on_connect, self._client.on_subscribe = self._connected, self._subscribed
        self._client.on_message = self._received
        self._first_answer: queue.SimpleQueue[str | None] = queue.SimpleQueue()  # why it refused, or None
        self._in_hand = threading.Semaphore(_MOST_IN_HAND)
        self._loop: asyncio.AbstractEventLoop | None = None
        hub.listeners.append(self._publish)

    def connect(self) -> None:
        try:
            self._client.connect(self._host, self._port)
            self._client.loop_start()
            reason = self._first_answer.get(timeout=_CONNECT_SECONDS)
        except (OSError, queue.Empty) as error:
            reason = str(error) or "it does not answer"
        if reason:
            self._client.disconnect()
            self._client.loop_stop()
            raise HardaError(f"The broker at {self._host}:{self._port} cannot be used: {reason}. Check --mqtt.")

    def start(self, loop: asyncio.AbstractEventLoop) -> None:
        """Hand messages to the hub on this loop."""
        self._loop = loop
        self._client.publish(_STATUS, "online", qos=1, retain=True)

    def close(self) -> None:
        self._loop = None
        self._in_hand.release()
        self._client.publish(_STATUS, "offline", retain=True)
        self._client.disconnect()
        self._client.loop_stop()

    def _connected(self, client: Client, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            self._first_answer.put(str(reason).lower())
        else:
            client.subscribe([(topic, 1) for topic in _TOPICS])

    def _subscribed(self, client: Client, _data: Any, _number: int, reasons: Any, _properties: Any) -> None:
        self._first_answer.put(next((str(reason).lower() for reason in reasons if reason.is_failure), None))
        if self._loop:
            client.publish(_STATUS, "online", qos=1, retain=True)

    def _received(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        if not (loop := self._loop) or message.retain:  # a retained message is from the past
            return
        self._in_hand.acquire()
        if not loop.is_closed():
            taken = asyncio.run_coroutine_threadsafe(self._take(message.topic, bytes(message.payload)), loop)
            taken.add_done_callback(lambda _: self._in_hand.release())

    async def _take(self, topic: str, content: bytes) -> None:
        name = None
        try:
            if topic == _PHONES:
                message = parsed(content)
                name = checked_name(message["deviceId"]) if "deviceId" in message else None
                await self._hub.take_phone(message)
            else:
                name = checked_name(unquote(topic.split("/")[1]))
                take = self._hub.take_label if topic.endswith("/labels") else self._hub.take_samples
                await take(name, parsed(content))
        except HardaError as error:
            self._publish(name, "errors", {"error": str(error)})
        except Exception:  # which nobody else would see
            _log.exception("A message from the broker could not be taken.")

    def _publish(self, name: str | None, kind: str, row: dict[str, Any]) -> None:
        topic = f"harda/{kind}" if name is None else f"harda/{quote(name, safe='')}/{kind}"
        self._client.publish(topic, json.dumps(row))
