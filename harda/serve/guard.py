"""Who may talk to the server. It holds where people are and what they do, so by default only this machine may."""

import ipaddress
import secrets
from urllib.parse import urlsplit

from starlette.requests import Request

from harda.serve.limits import Refusal


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    """For a server on the address `host`. Anywhere but on loopback there is a token: the given one, or a new one."""

    def __init__(self, host: str, token: str | None) -> None:
        self.is_local = is_loopback(host)
        self.token = token or (None if self.is_local else secrets.token_urlsafe(16))

    def check(self, request: Request) -> None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if self.is_local and not is_loopback(_host_name(host)):  # as where another site's name was pointed here
            raise Refusal(403, "This server answers only to localhost and 127.0.0.1.")
        site = request.headers.get("sec-fetch-site")  # which a browser sets, and no page can
        is_own = site == "same-origin" or (
            site in (None, "none") and origin in (None, f"http://{host}", f"https://{host}")
        )
        is_link = (
            request.method == "GET" and request.url.path == "/" and request.headers.get("sec-fetch-dest") == "document"
        )
        if not is_own and not is_link:
            raise Refusal(403, "Pages of other sites may not use this server.")
        if self.token:
            scheme, _, sent = request.headers.get("authorization", "").partition(" ")
            sent = sent.strip() if scheme.lower() == "bearer" else request.query_params.get("token", "")
            if not secrets.compare_digest(sent.encode(), self.token.encode()):
                raise Refusal(401, "The token is missing or wrong. Send `Authorization: Bearer TOKEN`, or add ?token=.")


def _host_name(header: str) -> str:
    try:
        return urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return ""
