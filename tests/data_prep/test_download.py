import hashlib
import http.server
import threading
import time
from pathlib import Path

import pytest

from harda import HardaError
from harda.data_prep import download

CONTENT = bytes(range(256)) * 1000


@pytest.fixture
def fetch(monkeypatch):
    """Download from a server on this machine, which acts on each request as the next of `moods` says."""
    moods, ended = [], threading.Event()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            mood = moods.pop(0)
            if isinstance(mood, int):
                self.send_error(mood)
                return
            self.send_response(200)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write(CONTENT if mood == "whole" else CONTENT[:1000])
            if mood == "stall":
                ended.wait(10)

    monkeypatch.setenv("HARDA_CACHE", "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def run(*given):
            moods.extend(given)
            url = f"http://127.0.0.1:{server.server_port}/set.zip"
            return download.download("set", url, hashlib.sha256(CONTENT).hexdigest())

        yield run
        ended.set()
        server.shutdown()


def test_a_download_tries_again_and_shows_its_progress(fetch, capsys):
    assert fetch(503, "cut", "whole").read_bytes() == CONTENT
    out, err = capsys.readouterr()
    assert "256.0/256.0 kB" in err
    assert not out


def test_a_server_that_falls_silent_is_given_up(fetch, monkeypatch):
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.1)
    with pytest.raises(HardaError, match="in 3 tries it timed out"):
        fetch("stall", "stall", "stall")
    assert not list(Path("cache").iterdir())


def test_a_file_that_is_gone_is_not_asked_for_again(fetch):
    with pytest.raises(HardaError, match="HTTP 404"):
        fetch(404, "whole")
