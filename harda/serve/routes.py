"""The server's HTTP interface. docs/live.md describes each route."""

import asyncio
import base64
import hashlib
import json
from collections.abc import Awaitable, Callable
from importlib.resources import files
from typing import Any

from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from harda.errors import HardaError
from harda.serve.guard import Guard
from harda.serve.hub import Hub
from harda.serve.limits import Refusal, parsed, refuse_large
from harda.serve.sensor_logger import SHOWN_IN_THE_APP
from harda.serve.wearer import TIMELINE_SECONDS

_UPLOAD_SECONDS = 30
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}

Handler = Callable[[Request], Awaitable[Any]]


def routes(hub: Hub, guard: Guard) -> list[Route]:
    async def page(request: Request) -> Response:
        return _page()

    async def health(request: Request) -> Any:
        return hub.health()

    async def wearers(request: Request) -> Any:
        facts = {"classes": hub.model.info_.classes, "timeline_seconds": TIMELINE_SECONDS}
        return {"wearers": [wearer.summary() for wearer in hub.wearers.values()], **facts}

    async def wearer(request: Request) -> Any:
        return hub.find(request.path_params["name"]).details()

    async def forget(request: Request) -> Any:
        await hub.forget(request.path_params["name"])
        return {}

    async def samples(request: Request) -> Any:
        return await hub.take_samples(request.path_params["name"], await _message(request))

    async def labels(request: Request) -> Any:
        return await hub.take_label(request.path_params["name"], await _message(request))

    async def sensor_logger(request: Request) -> Any:
        return await hub.take_phone(await _message(request), request.query_params.get("signs"))

    table: list[tuple[str, str, Handler]] = [
        ("POST", "/wearers/{name:path}/samples", samples),
        ("POST", "/wearers/{name:path}/labels", labels),
        ("POST", "/sensor-logger", sensor_logger),
        ("GET", "/wearers", wearers),
        ("GET", "/wearers/{name:path}", wearer),
        ("DELETE", "/wearers/{name:path}", forget),
        ("GET", "/health", health),
        ("GET", "/", page),
    ]
    return [Route(path, _endpoint(handler, guard), methods=[method]) for method, path, handler in table]


def _endpoint(handler: Handler, guard: Guard) -> Handler:
    """Check who asks, and give the handler's answer or its refusal as JSON."""

    async def endpoint(request: Request) -> Response:
        status = 200
        try:
            guard.check(request)
            answer = await handler(request)
        except HardaError as error:
            status, answer = error.status if isinstance(error, Refusal) else 400, {"error": str(error)}
            if status == SHOWN_IN_THE_APP:
                return PlainTextResponse(str(error), status, _HEADERS)
        if isinstance(answer, Response):
            return answer
        return Response(json.dumps(answer), status, _HEADERS, "application/json")

    return endpoint


async def _message(request: Request) -> dict[str, Any]:
    refuse_large(int(request.headers.get("content-length", 0)))
    content = bytearray()
    try:
        async with asyncio.timeout(_UPLOAD_SECONDS):
            async for chunk in request.stream():
                content += chunk
                refuse_large(len(content))
    except (TimeoutError, ClientDisconnect) as error:
        raise Refusal(408, f"The message did not arrive whole within {_UPLOAD_SECONDS} s.") from error
    return parsed(bytes(content))


def _page() -> Response:
    """One document that fetches nothing else. The browser runs only its own script, and in no other site's frame."""
    html, style, script = (
        files("harda.serve").joinpath("page", name).read_text("utf-8") for name in ("page.html", "page.css", "page.js")
    )
    style_hash, script_hash = (
        base64.b64encode(hashlib.sha256(text.encode()).digest()).decode() for text in (style, script)
    )
    policy = (
        f"default-src 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'; "
        "connect-src 'self'; img-src data:; frame-ancestors 'none'"
    )
    html = html.replace("<style></style>", f"<style>{style}</style>")
    html = html.replace("<script></script>", f"<script>{script}</script>")
    return HTMLResponse(html, headers=_HEADERS | {"Content-Security-Policy": policy, "Referrer-Policy": "same-origin"})
