"""What a device's export does not say about itself. Everything else is read in the same way for all of them."""

import re
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Device:
    name: str
    sign: str  # a pattern that finds it, in the lines down to the header
    refusal: str = ""
    clutter: str = "$^"  # a pattern for what to remove from column names
    time_unit: str | None = None
    clock_bits: int | None = None  # where its clock wraps around
    units: dict[str, str] = field(default_factory=dict)  # by kind of sensor
    files: dict[str, str] = field(default_factory=dict)  # the kind of sensor that a file's name stands for
    start: str | None = None  # a pattern with the groups date, time and order, for a table with no time column


_SI = {"acc": "m/s2", "linear_acc": "m/s2", "gravity": "m/s2"}
DEVICES = (
    Device(
        "ActiGraph counts",
        r"actigraph[\s\S]*(epoch period\D*(?!00:00:00)\d\d:\d\d:\d\d|axis1)",
        refusal="it holds activity counts for each epoch, not the raw signal. Export raw data from ActiLife",
    ),
    Device(
        "ActiGraph",
        "created by actigraph",
        units={"acc": "g"},
        start=r"date format (?P<order>\S)[\s\S]*start time (?P<time>[\d:]+)[\s\S]*start date (?P<date>[\d/.-]+)",
    ),
    Device(
        "Sensor Logger",
        r"\bseconds_elapsed\b",
        units=_SI | {"gyro": "rad/s", "mag": "ut"},
        files={"accelerometer": "linear_acc"},
    ),
    Device(
        "Movella DOT",
        "sampletimefine",
        time_unit="us",
        clock_bits=32,
        units=_SI | {"gyro": "deg/s", "euler": "deg"},
    ),
    Device("Shimmer", r"shimmer_\w+_timestamp", clutter=r"^shimmer_[^_]+_|_cal$"),
    Device("ESP32", r"\bcsi_data\b", time_unit="us", clock_bits=32),
)
GENERIC = Device("", "")


def find_device(top: str) -> Device:
    return next((device for device in DEVICES if re.search(device.sign, top, re.IGNORECASE)), GENERIC)
