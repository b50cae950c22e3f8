"""Set up .venv beside this file if it is not there, then run harda or its tests in it. Needs only Python.

python run.py demo       any harda command
python run.py test       the tests; more arguments go to pytest
python run.py docs       the manual as a site, in build/site
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extras: str) -> None:
    files = (ROOT / "pyproject.toml", ROOT / "constraints.txt")
    stamp = VENV / f"installed-{hashlib.sha256(b''.join(map(Path.read_bytes, files))).hexdigest()[:12]}{extras}"
    if stamp.exists():
        return
    print(f"Installing into {VENV}. This is needed once, and takes a few minutes.", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    pip = [
        str(PYTHON),
        "-m",
        "pip",
        "install",
        "--quiet",
        "--constraint",
        "constraints.txt",
        "--editable",
        f".{extras}",
    ]
    if subprocess.call(pip, cwd=ROOT, stdout=sys.stderr):
        sys.exit("The installation failed: see pip's message above.")
    stamp.touch()


def main(arguments: list[str]) -> int:
    if arguments[:1] == ["test"]:
        install("[test]")
        return subprocess.call([PYTHON, "-P", "-m", "pytest", *arguments[1:]], cwd=ROOT)
    if arguments == ["docs"]:
        install("[docs]")
        sphinx = ["sphinx", "--quiet", "--fresh-env", "--fail-on-warning", "docs", "build/site"]
        return subprocess.call([PYTHON, "-P", "-m", *sphinx], cwd=ROOT)
    install("")
    return subprocess.call([PYTHON, "-P", "-m", "harda", *arguments])


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036 (this file is run before anything has checked)
        sys.exit("harda needs Python 3.11 or later.")
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
