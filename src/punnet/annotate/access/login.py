"""The page where one gives a name, signs in or signs out."""

import math
import time
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.templating import Jinja2Templates

from punnet.annotate.access.identity import NAME_COOKIE, PERSON, Authenticator
from punnet.annotate.access.throttle import Throttle
from punnet.core.errors import PunnetError
from punnet.db.batches import MAX_NAME, clean_name, handle_of
from punnet.platform.project import Project
from punnet.platform.team.accounts import SESSION_SECONDS

_TEMPLATES = Jinja2Templates(Path(__file__).parent)
_NAME_SECONDS = 365 * 24 * 3600
_CHECKS_AT_ONCE = 2  # Each password check takes 64 MB.

Field = Annotated[str, Form()]


class Login:
    def __init__(self, project: Project, authenticator: Authenticator) -> None:
        self._project, self._authenticator = project, authenticator
        self._throttle = Throttle()
        self._checks = CapacityLimiter(_CHECKS_AT_ONCE)
        self.router = APIRouter()
        self.router.get("/login")(self._show)
        self.router.post("/login")(self._enter)
        self.router.post("/logout")(self._leave)

    def _show(self, request: Request) -> Response:
        return self._page(request)

    async def _enter(self, request: Request, name: Field = "", password: Field = "") -> Response:
        try:
            name = clean_name(name)
        except PunnetError as error:
            return self._page(request, 400, str(error))
        if not self._authenticator.needs_account():
            return _to_app(request, NAME_COOKIE, quote(name, safe=""), _NAME_SECONDS)
        who = handle_of(name), request.client.host if request.client else ""
        if wait := math.ceil(self._throttle.attempt(*who, time.monotonic())):
            page = self._page(request, 429, f"Too many attempts. Try again in {wait} s.", name)
            page.headers["Retry-After"] = str(wait)
            return page
        sign_in = self._project.accounts.sign_in
        token = await to_thread.run_sync(sign_in, name, password, limiter=self._checks)
        if token is None:
            return self._page(request, 401, "The name or the password is wrong.", name)
        self._throttle.refund(*who)
        return _to_app(request, self._authenticator.session_cookie, token, SESSION_SECONDS)

    def _leave(self, request: Request) -> Response:
        if request.scope[PERSON]:
            self._project.accounts.sign_out(
                request.cookies.get(self._authenticator.session_cookie, "")
            )
        response = RedirectResponse("/login", 303)
        response.delete_cookie(self._authenticator.session_cookie)
        return response

    def _page(
        self, request: Request, status: int = 200, problem: str = "", name: str = ""
    ) -> Response:
        context = {
            "title": self._project.folder.name,
            "person": request.scope[PERSON],
            "accounts": self._authenticator.needs_account(),
            "name": name,
            "longest": MAX_NAME,
            "problem": problem,
        }
        return _TEMPLATES.TemplateResponse(request, "login.html", context, status)


def _to_app(request: Request, cookie: str, value: str, seconds: int) -> Response:
    response = RedirectResponse("/", 303)
    secure = request.scope["scheme"] == "https"
    response.set_cookie(cookie, value, seconds, secure=secure, httponly=True, samesite="lax")
    return response
