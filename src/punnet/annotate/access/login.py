"""The page where one gives a name, signs in or out, or changes one's password."""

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
from punnet.platform.team.accounts import SESSION_SECONDS, typed_twice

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
        self.router.post("/password")(self._change_password)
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
        return await self._sign_in(request, name, password)

    async def _change_password(
        self, request: Request, password: Field = "", new: Field = "", again: Field = ""
    ) -> Response:
        """It asks for the old one, since anybody may sit down at a browser that is signed in."""
        name, accounts = request.scope[PERSON].name, self._project.accounts
        checked = await self._sign_in(request, name, password)
        if checked.status_code != 303:
            return checked
        try:
            new = typed_twice(new, again)
            await to_thread.run_sync(accounts.set_password, name, new, limiter=self._checks)
        except PunnetError as error:
            return self._page(request, 400, str(error))
        return await self._sign_in(request, name, new)

    async def _sign_in(self, request: Request, name: str, password: str) -> Response:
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
            "changing": request.scope["path"] == "/password",
        }
        return _TEMPLATES.TemplateResponse(request, "login.html", context, status)


def _to_app(request: Request, cookie: str, value: str, seconds: int) -> Response:
    response = RedirectResponse("/", 303)
    secure = request.scope["scheme"] == "https"
    response.set_cookie(cookie, value, seconds, secure=secure, httponly=True, samesite="lax")
    return response
