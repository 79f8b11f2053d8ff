"""The one check that every request passes before any route, ours or Gradio's, sees it."""

import re
from typing import Protocol

from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import HTTPConnection, Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from punnet.annotate.access.identity import PERSON, ROBOT_PATHS, Person
from punnet.db.database import StoreUnavailable

OPEN_PATHS = frozenset(
    {"/login", "/logout", "/punnet/app.css", "/punnet/login.css", "/punnet/login.js"}
)
MAX_FORM_BYTES = 16 * 2**10
MAX_JSON_BYTES = 32 * 2**20
MAX_SCORED_BYTES = 64 * 2**20
MAX_FILE_BYTES = 2 * 2**30

_NEEDS_TOKEN = (
    "Send `Authorization: Bearer TOKEN`, with a token from Project → People that has not been"
    " revoked."
)
_UPLOAD = re.compile(r"/api/uploads/\w+/files")
_LOOPBACK_HOST = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host")
_PROTECTIONS = {
    # Gradio writes inline scripts and styles, and evaluates its components' code.
    "content-security-policy": (
        "default-src 'self' data: blob:; script-src 'self' blob: 'unsafe-inline' 'unsafe-eval'; "
        "style-src 'self' 'unsafe-inline'; object-src 'none'; base-uri 'self'; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
}


class Recogniser(Protocol):
    def recognise(self, request: HTTPConnection, /) -> tuple[Person | None, bool]:
        """The person, if known, and whether accounts apply."""


class Guard:
    """Lets in known people, from the app's own pages, and leaves the person in the scope."""

    def __init__(self, app: ASGIApp, authenticator: Recogniser) -> None:
        self._app, self._authenticator = app, authenticator

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await WebSocketClose()(scope, receive, send)

        async def send_protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                _protect(message, scope["path"])
            await send(message)

        try:
            app = self._refusal(Request(scope)) or self._limited(scope["path"])
        except StoreUnavailable:
            app = _refuse(503, "The server can't read the project's database")
        await app(scope, receive, send_protected)

    def _refusal(self, request: Request) -> Response | None:
        path = request.scope["path"]
        if _from_another_site(request):
            return _refuse(403, "Other sites can't use this app.")
        person, has_accounts = self._authenticator.recognise(request)
        if not has_accounts and not _is_local(request):
            return _refuse(
                403,
                "Without accounts, Punnet answers only at localhost or 127.0.0.1, and not through "
                "a proxy. On the server's own computer, add one under Project → People.",
            )
        request.scope[PERSON] = person
        if person or path in OPEN_PATHS:
            return None
        if path == "/":
            return RedirectResponse("/login", 303)
        if path in ROBOT_PATHS:
            return JSONResponse({"detail": _NEEDS_TOKEN}, 401, {"WWW-Authenticate": "Bearer"})
        return _refuse(401, "Signed out. Click your name to sign in")

    def _limited(self, path: str) -> ASGIApp:
        if path in OPEN_PATHS:
            return RequestBodyLimitMiddleware(self._app, MAX_FORM_BYTES)
        if path in ROBOT_PATHS:
            return RequestBodyLimitMiddleware(self._app, MAX_SCORED_BYTES)
        limit = MAX_FILE_BYTES if _UPLOAD.fullmatch(path) else MAX_JSON_BYTES
        return RequestBodyLimitMiddleware(self._app, limit)


def _from_another_site(request: Request) -> bool:
    """Whether a page with another host or port made the request. Following a link is fine."""
    headers = request.headers
    if request.method == "GET" and request.scope["path"] in ("/", "/login"):
        return False  # These change nothing, and can be neither read nor framed from elsewhere.
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    # Browsers send that header only over HTTPS and to loopback.
    source = headers.get("origin") or headers.get("referer")
    return source is not None and source.split("/")[2:3] != [headers.get("host")]


def _is_local(request: Request) -> bool:
    """A site that points its own name at 127.0.0.1 still sends that name as the host."""
    proxied = any(header in request.headers for header in _PROXY_HEADERS)
    return not proxied and bool(_LOOPBACK_HOST.fullmatch(request.headers.get("host", "")))


def _refuse(status: int, why: str) -> Response:
    return JSONResponse({"detail": why}, status)


def _protect(start: Message, path: str) -> None:
    kept = [pair for pair in start.get("headers", ()) if not pair[0].startswith(b"access-control-")]
    start["headers"] = kept + [(n.encode(), value.encode()) for n, value in _PROTECTIONS.items()]
    # Gradio's assets are named by their content. The rest is checked on each use, so that no
    # module is stale after an upgrade.
    lasting = path.startswith("/assets/") and start["status"] == 200
    keep = "private, max-age=31536000, immutable" if lasting else "private, no-cache"
    if path == "/":  # Or Back would show it from the cache to somebody who has signed out.
        keep = "no-store"
    MutableHeaders(scope=start).setdefault("cache-control", keep)
