"""Bounds on what a request may send, and on what a browser may do with the answer."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive, Send

# A page of the console sets a policy of its own.
_SAFE_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def limited(receive: Receive, headers: Headers, most: int) -> Receive:
    """Limit the size of a body. Bytes are counted as they come, as a chunked body declares no length."""
    declared, received = int(headers.get("content-length", 0)), 0

    async def counting() -> Message:
        nonlocal received
        if declared <= most:
            message = await receive()
            received += len(message.get("body", b""))
            if received <= most:
                return message
        raise HTTPException(413, f"a body has at most {most:,} bytes")

    return counting


def with_safe_headers(send: Send) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            for name, value in _SAFE_HEADERS.items():
                headers.setdefault(name, value)
        await send(message)

    return sending
