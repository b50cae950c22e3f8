"""Time a harda command and read its peak memory."""

import os
import subprocess
import sys
import time


def measure(*arguments: object) -> None:
    began = time.monotonic()
    process = subprocess.Popen([sys.executable, "-m", "harda", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"harda {arguments[0]} failed.")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"harda {arguments[0]}: {time.monotonic() - began:.1f} s, peak memory {peak_bytes / 1e9:.2f} GB", flush=True)
