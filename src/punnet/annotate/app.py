"""The web app: our routes and static files, with the Gradio page mounted beside them."""

import mimetypes
from importlib import import_module
from pathlib import Path

import gradio as gr
import matplotlib
from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.middleware import Middleware

from punnet.annotate import manual
from punnet.annotate.access.gradio_filter import GradioFilter
from punnet.annotate.access.guard import Guard
from punnet.annotate.access.identity import Authenticator
from punnet.annotate.access.login import Login
from punnet.annotate.page import HEAD, THEME, build_page
from punnet.annotate.routes import (
    duplicates,
    editor,
    evaluation,
    grade,
    grid,
    home,
    jobs,
    models,
    photos,
    pictures,
    places,
    policy,
    review,
    saving,
    score,
    score_api,
    sites,
    thin,
    upkeep,
    uploads,
)
from punnet.core.errors import PunnetError
from punnet.db.database import StoreUnavailable
from punnet.platform.project import Project

STATIC = Path(__file__).with_name("static")
_ROUTES = (
    *(saving, places, home, pictures, photos, duplicates, editor, grade, grid, review),
    *(score, score_api, sites, thin, policy, evaluation, uploads, jobs, models, upkeep),
)
# These load lazily, for the sake of commands. Here that would hold up a screen's first opening.
_SLOW_TO_LOAD = ("scipy.cluster.hierarchy", "punnet.platform.thinning.planning")


def create_app(project: Project, *, public: bool = False) -> FastAPI:
    """`public` says that other computers can reach it, so it never works without accounts."""
    for module in _SLOW_TO_LOAD:
        import_module(module)
    # Gradio asks for the backend in every event. With none chosen, the first one loads pyplot.
    matplotlib.use("agg")
    authenticator = Authenticator(project, public)
    app = FastAPI(title="Punnet", openapi_url=None)
    app.state.project = project
    app.add_middleware(Guard, authenticator=authenticator)
    app.include_router(Login(project, authenticator).router)
    app.add_exception_handler(PunnetError, _explain)
    app.include_router(api_routes())
    app.include_router(manual.router)
    mount_page(app, build_page(project), HEAD)
    return app


def mount_page(app: FastAPI, page: gr.Blocks, head: str) -> None:
    """Serve the static files, and the page at every address that no earlier route takes."""
    # Windows takes these from its registry, where they are often wrong, and then no script runs.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    app.mount("/punnet", StaticFiles(directory=STATIC))
    gr.mount_gradio_app(
        app,
        page,
        "/",
        app_kwargs={"middleware": [Middleware(GradioFilter)]},
        theme=THEME,
        head=head,
        footer_links=[],
        run_history=False,
        ssr_mode=False,
        enable_monitoring=False,
        mcp_server=False,
    )


def api_routes() -> APIRouter:
    api = APIRouter(prefix="/api")
    for module in _ROUTES:
        api.include_router(module.router)
    return api


async def _explain(_: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, 503 if isinstance(error, StoreUnavailable) else 400)
