"""Narrows Gradio's own routes to those that the page uses, and keeps people's events apart.

No component takes or gives a file, so Gradio's upload and file routes are among those refused.
"""

import hashlib
import json
import re
from typing import Any, NoReturn
from urllib.parse import urlencode

from gradio_client.utils import is_file_obj, traverse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from punnet.annotate.access.identity import PERSON

_READING = re.compile(
    r"GET /(|config|theme\.css|manifest\.json|favicon\.ico|gradio_api/(info|queue/data))"
    r"|GET /(assets|static|svelte)/.+"
)
_EVENT = re.compile(r"POST /gradio_api/(queue/join|run/[^/]+|cancel)")
_HEARTBEAT = "GET /gradio_api/heartbeat/"
_SESSION = "session_hash"


class GradioFilter:
    """Sits inside the Gradio app, behind the guard.

    Gradio gives an event's results to whoever names its session. So every session's name gets a
    prefix that stands for the person who is asking, and nobody can name another person's.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        owner = hashlib.sha256(scope[PERSON].name.encode()).hexdigest()[:16]
        route, request = f"{scope['method']} {scope['path']}", Request(scope, receive)
        sessions = [(_SESSION, owner + name) for name in request.query_params.getlist(_SESSION)]
        scope = {**scope, "query_string": urlencode(sessions).encode()}
        try:
            if _EVENT.fullmatch(route):
                receive = _replay(_own_event(await request.body(), owner), receive)
            elif route.startswith(_HEARTBEAT):
                scope["path"] = f"/gradio_api/heartbeat/{owner}{route.removeprefix(_HEARTBEAT)}"
            elif not _READING.fullmatch(route):
                raise HTTPException(404)
        except ClientDisconnect:
            return None
        except HTTPException as refusal:
            response = JSONResponse({"detail": refusal.detail}, refusal.status_code)
            return await response(scope, receive, send)
        return await self._app(scope, receive, send)


def _own_event(body: bytes, owner: str) -> bytes:
    try:
        event: dict[str, Any] = json.loads(body)
        event[_SESSION] = owner + event[_SESSION]
        # Gradio would read or download a file that is named in any component's value.
        traverse(event, _refuse_file, is_file_obj)
    except (ValueError, TypeError, KeyError, RecursionError):
        raise HTTPException(400, "This is not a Gradio event.") from None
    return json.dumps(event).encode()


def _refuse_file(_: object) -> NoReturn:
    raise HTTPException(403, "An event can't name a file.")


def _replay(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
