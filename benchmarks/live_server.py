"""How many wearers one core keeps up with: python benchmarks/live_server.py RUN [WEARERS] [SECONDS]

RUN is a model of the embedded watch recordings, as `harda demo` makes. Each wearer replays some of those at 50 Hz, with
jitter in its stamps, in a message a second on a connection of its own. An answer's delay counts from when its message
was due, so a server that falls behind cannot hide it. It reads the server's CPU time from /proc, and so needs Linux.
"""

import asyncio
import json
import math
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from harda.data.sensors import IMU_CHANNELS
from harda.data_prep import watch

RATE_HZ, SECONDS_OF_EACH_EXERCISE = 50, 10
JOINING_SECONDS = 60  # over which the wearers come, before anything is measured


def bodies() -> list[list[bytes]]:
    """For each arm of each person, its exercises in turn, as messages of a second that lack only their times."""
    arms: dict[str, list[bytes]] = {}
    for part in watch.read(None, by="arm").parts:
        signal = part.recording.signal[: RATE_HZ * SECONDS_OF_EACH_EXERCISE].astype(float).round(4)
        for second in np.split(signal, SECONDS_OF_EACH_EXERCISE):
            body = json.dumps(dict(zip(IMU_CHANNELS, second.T.tolist(), strict=True)))
            arms.setdefault(part.recording.name.rpartition("-")[0], []).append(body[1:].encode())
    return list(arms.values())


async def wear(port: int, number: int, own: list[bytes], first_due: float, end: float) -> list[float]:
    await asyncio.sleep(first_due - 0.5 - time.monotonic())
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    stamps, delays = np.arange(RATE_HZ) / RATE_HZ + np.random.default_rng(number).uniform(0, 0.002, RATE_HZ), []
    for second in range(math.ceil(end - first_due)):
        body = b'{"time": %b, %b' % (str((second + stamps).round(4).tolist()).encode(), own[second % len(own)])
        await asyncio.sleep(first_due + second - time.monotonic())
        head = b"POST /wearers/%d/samples HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % (
            number,
            len(body),
        )
        writer.write(head + body)
        answer = await reader.readuntil(b"\r\n\r\n")
        length = re.search(rb"content-length: (\d+)", answer)
        assert length and answer.startswith(b"HTTP/1.1 200"), answer
        await reader.readexactly(int(length[1]))
        delays.append(time.monotonic() - first_due - second)
    writer.close()
    return delays


def cpu_seconds(process: int) -> tuple[float, float]:
    """How long it has run, and how long its main thread has waited for a core."""
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    waited = int(Path(f"/proc/{process}/schedstat").read_text().split()[1]) / 1e9
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"), waited


async def updates(port: int) -> int:
    """Of all wearers' models so far."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(b"GET /wearers HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
    answer = json.loads((await reader.read()).partition(b"\r\n\r\n")[2])
    writer.close()
    return sum(wearer["learned"]["updates"] for wearer in answer["wearers"])


async def measure(process: int, port: int, wearers: int, seconds: int) -> None:
    arms = bodies()
    began = time.monotonic() + 1
    end = began + JOINING_SECONDS + seconds
    worn = (
        wear(port, each, arms[each % len(arms)], began + each % JOINING_SECONDS + each / wearers, end)
        for each in range(wearers)
    )
    running = asyncio.gather(*worn)
    await asyncio.sleep(end - seconds - time.monotonic())
    before, updates_before = cpu_seconds(process), await updates(port)
    delays = 1000 * np.array([each[-seconds:] for each in await running])
    ran, waited = (np.array(cpu_seconds(process)) - before) / (time.monotonic() - end + seconds)
    a_minute = (await updates(port) - updates_before) / wearers / seconds * 60
    median, slow = np.percentile(delays, [50, 99])
    print(f"{wearers} wearers for {seconds} s: the median answer took {median:.0f} ms, and 99% under {slow:.0f} ms.")
    print(f"The server used {ran:.0%} of its core, and waited for it {waited:.0%} of the time.")
    print(f"Each wearer's model was updated {a_minute:.1f} times a minute.")
    print(
        "99% of each ten seconds:",
        *(f"{np.percentile(delays[:, at : at + 10], 99):.0f}" for at in range(0, seconds, 10)),
    )


def main(run: str, wearers: str = "500", seconds: str = "90") -> None:
    command = [sys.executable, "-m", "harda", "serve", run, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"HARDA_TOKEN": ""}) as server:
        try:
            os.sched_setaffinity(server.pid, {max(os.sched_getaffinity(0))})
            assert server.stdout
            port = int(server.stdout.readline().strip(" /\n").rpartition(":")[2])
            asyncio.run(measure(server.pid, port, int(wearers), int(seconds)))
        finally:
            server.terminate()


if __name__ == "__main__":
    main(*sys.argv[1:])
