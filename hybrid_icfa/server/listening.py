"""Where the proxy may listen."""

import ipaddress
import socket
from urllib.parse import urlsplit

from hybrid_icfa.errors import InputError, require_number

_BACKLOG = 2048


def is_loopback(host: str) -> bool:
    """By its spelling alone: any other name could resolve to another address next time."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def listen(host: str, port: int, *, has_key: bool) -> socket.socket:
    require_number("--port", port, high=65535)
    if not (has_key or is_loopback(host)):
        raise InputError(
            f"other machines could reach {host!r}, so it needs a key: set HYBRID_ICFA_API_KEY or --api-key"
        )
    address = "127.0.0.1" if host.lower() == "localhost" else host
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((address, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    # asyncio sets this only on sockets of its own making. Without it, each reply waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def base_url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}/v1" if ":" in host else f"http://{host}:{port}/v1"


def require_other_server(upstream: str, listener: socket.socket) -> None:
    """An `OPENAI_BASE_URL` that was exported for the proxy's clients would have it call itself."""
    host, port, *_ = listener.getsockname()
    try:
        url = urlsplit(upstream)
        is_itself = url.port == port and url.hostname in (host, "localhost", "127.0.0.1")
    except ValueError:  # the model names this mistake
        return
    if is_itself:
        raise InputError("the upstream is this proxy's own address; change --base-url or OPENAI_BASE_URL")
