"""Keeping other web sites, and other people on the machine or network, from using the server."""

import ipaddress
import socket
from collections.abc import Mapping
from urllib.parse import urlsplit

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
NO_TOKEN = "this needs the token: open the address that `galindex serve` printed, with its ?token="
READING_POSTS = ("/api/uploads",)


def needs_token(method: str, path: str, bound: str) -> bool:
    """Writing always does, since a login node's loopback is shared. The page's own files never do."""
    is_reading = method in ("GET", "HEAD") or path in READING_POSTS
    return not (is_reading and (is_loopback(bound) or not path.startswith("/api/")))


def is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name == "localhost"


def refusal(headers: Mapping[str, str], path: str, bound: str) -> str | None:
    """Why a request to a server bound to `bound` must be refused, or None. Any port passes, for tunnels."""
    host = headers.get("host", "")
    if not _is_own(host, bound):
        return f"the Host {host!r} is not this server's; use the address that `galindex serve` printed"
    is_foreign = headers.get("origin") not in (None, f"http://{host}", f"https://{host}")
    if is_foreign or (
        path.startswith("/api/") and headers.get("sec-fetch-site") in ("cross-site", "same-site")
    ):
        return "requests from other web sites are refused; use this server's own page, or a script"
    return None


def _is_own(host: str, bound: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return False
    if is_loopback(name) or is_loopback(bound):
        return is_loopback(name)
    # Only a name can be pointed here by a stranger, so on a network any numeric address passes.
    return _address(name) is not None or name in (bound.lower(), socket.gethostname().lower())


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
