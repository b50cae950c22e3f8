"""The hub behind uvicorn, and a broker if there is one."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any
from urllib.parse import quote

from harda.errors import HardaError
from harda.serve.hub import Hub

try:
    import uvicorn
    from starlette.applications import Starlette

    from harda.serve.guard import Guard
    from harda.serve.mqtt import Broker
    from harda.serve.routes import routes
except ImportError as error:
    raise HardaError(f"The server needs {error.name}. Install it in harda's folder: pip install '.[serve]'") from error

_MOST_CONNECTIONS = 4096


class Server:
    """It holds its port from the start, so that a client may connect before `run` is called.

    `tasks` run beside it, for as long as it does.
    """

    def __init__(
        self,
        hub: Hub,
        host: str = "127.0.0.1",
        port: int = 8000,
        token: str | None = None,
        mqtt: str | None = None,
        tasks: Sequence[Callable[[], Coroutine[Any, Any, None]]] = (),
    ) -> None:
        self.hub, self._tasks = hub, [hub.keep_time, *tasks]
        self._broker = Broker(mqtt, hub) if mqtt else None
        self._socket = _listening(host, port)
        self.host, self.port = self._socket.getsockname()[:2]
        self.guard = Guard(self.host, token)
        if self._broker:
            try:
                self._broker.connect()
            except HardaError:
                self._socket.close()
                raise
        config = uvicorn.Config(
            Starlette(routes=routes(hub, self.guard), lifespan=self._lifespan),
            log_level="warning",
            access_log=False,  # which would hold tokens
            proxy_headers=False,
            ws="none",
            limit_concurrency=_MOST_CONNECTIONS,
            timeout_graceful_shutdown=5,
        )
        self._uvicorn = uvicorn.Server(config)

    def url(self, path: str = "/", with_token: bool = True) -> str:
        host = "THIS-MACHINE" if self.host in ("0.0.0.0", "::") else f"[{self.host}]" if ":" in self.host else self.host
        token = self.guard.token and (quote(self.guard.token, safe="") if with_token else "TOKEN")
        return f"http://{host}:{self.port}{path}" + (f"?token={token}" if token else "")

    def run(self) -> None:
        """Until Ctrl-C, a signal to end, or `stop`."""
        with self._socket, suppress(KeyboardInterrupt):
            self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True

    @asynccontextmanager
    async def _lifespan(self, _app: Starlette) -> AsyncIterator[None]:
        running = [asyncio.create_task(task()) for task in self._tasks]
        if self._broker:
            self._broker.start(asyncio.get_running_loop())
        yield
        for task in running:
            task.cancel()
        if self._broker:
            await asyncio.to_thread(self._broker.close)
        await self.hub.close()


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise HardaError(
            f"The server cannot listen on {host}:{port}: {error}. Choose another --host or --port."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or an answer's body waits 40 ms after its head
    return listener
