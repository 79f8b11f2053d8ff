"""Narrows Gradio's own routes to those the page uses, and keeps people's events and files apart.

Gradio gives an event's results to whoever names its session, and a file to whoever names its path.
"""

import hashlib
import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from gradio_client.utils import is_file_obj, traverse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from punnet.annotate.access.identity import PERSON

_PAGE = re.compile(
    r"GET /(|config|theme\.css|manifest\.json|favicon\.ico|gradio_api/info)"
    r"|GET /(assets|static|svelte)/.+"
)
_EVENT = re.compile(r"POST /gradio_api/(queue/join|run/[^/]+|cancel)")
_TRANSFER = re.compile(r"GET /gradio_api/queue/data|POST /gradio_api/upload")
_PROGRESS = "GET /gradio_api/upload_progress"
_HEARTBEAT = "GET /gradio_api/heartbeat/"
_FILE = "GET /gradio_api/file="


class GradioFilter:
    """Sits inside the Gradio app, behind the guard."""

    def __init__(self, app: ASGIApp, scratch: Path) -> None:
        self._app, self._scratch = app, scratch
        # Gradio keeps each file in a subfolder named by its content. A person may use those that
        # Gradio has named to them, in answer to their own uploads and events.
        self._subfolder = re.compile(re.escape(scratch.name).encode() + rb"[/\\]+([\w.-]+)")
        self._given: defaultdict[str, set[bytes]] = defaultdict(set)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        owner = hashlib.sha256(scope[PERSON].name.encode()).hexdigest()[:16]
        route, request = f"{scope['method']} {scope['path']}", Request(scope, receive)
        ids = [(n, owner + value) for n, value in request.query_params.items() if _is_id(n)]
        scope = {**scope, "query_string": urlencode(ids).encode()}
        try:
            if _EVENT.fullmatch(route):
                receive = _replay(self._own_event(await request.body(), owner), receive)
                send = self._noting_files(send, owner)
            elif _TRANSFER.fullmatch(route):
                send = self._noting_files(send, owner)
            elif route.startswith(_HEARTBEAT):
                scope["path"] = f"/gradio_api/heartbeat/{owner}{route.removeprefix(_HEARTBEAT)}"
            elif route.startswith(_FILE):
                self._check_file(route.removeprefix(_FILE), owner)
            elif route != _PROGRESS and not _PAGE.fullmatch(route):
                raise HTTPException(404)
        except ClientDisconnect:
            return None
        except HTTPException as refusal:
            response = JSONResponse({"detail": refusal.detail}, refusal.status_code)
            return await response(scope, receive, send)
        return await self._app(scope, receive, send)

    def _own_event(self, body: bytes, owner: str) -> bytes:
        """The event, moved to a session that only its owner can name."""
        try:
            event: dict[str, Any] = json.loads(body)
            event["session_hash"] = owner + event["session_hash"]
            # Gradio would download a file that is given as a URL.
            traverse(event, lambda file: self._check_file(file["path"], owner), is_file_obj)
        except (ValueError, TypeError, KeyError, RecursionError):
            raise HTTPException(400, "This is not a Gradio event.") from None
        body = json.dumps(event).encode()
        # A path sent as plain text could be echoed back, and so pass for a given one.
        if not self._given[owner].issuperset(self._subfolder.findall(body)):
            raise HTTPException(403, "This file is not yours.")
        return body

    def _check_file(self, name: str, owner: str) -> None:
        path = Path(name)
        inside = path.is_relative_to(self._scratch) and ".." not in path.parts
        parts = path.relative_to(self._scratch).parts if inside else ()
        if not parts or parts[0].encode() not in self._given[owner]:
            raise HTTPException(403, "This file is not yours.")

    def _noting_files(self, send: Send, owner: str) -> Send:
        status = None

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            if status == 200:  # A refusal may quote what was sent.
                self._given[owner].update(self._subfolder.findall(message.get("body", b"")))
            await send(message)

        return noting


def _is_id(parameter: str) -> bool:
    return parameter in ("session_hash", "upload_id")


def _replay(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
