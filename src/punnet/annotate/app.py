"""The web app: our routes and static files, with the Gradio page mounted beside them."""

from pathlib import Path

import gradio as gr
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.middleware import Middleware

from punnet.annotate.access.gradio_filter import GradioFilter
from punnet.annotate.access.guard import MAX_FILE_BYTES, Guard
from punnet.annotate.access.identity import Authenticator
from punnet.annotate.access.login import Login
from punnet.annotate.access.scratch import scratch_folder
from punnet.annotate.page import HEAD, THEME, build_page
from punnet.annotate.routes import (
    duplicates,
    editor,
    evaluation,
    grade,
    grid,
    jobs,
    models,
    photos,
    pictures,
    policy,
    review,
    saving,
    score,
    score_api,
    team,
    thin,
    upkeep,
    uploads,
)
from punnet.core.errors import PunnetError
from punnet.db.database import StoreUnavailable
from punnet.platform.project import Project
from punnet.platform.workspace import DATABASE_FILE, SETTINGS_FILE

STATIC = Path(__file__).with_name("static")
_HOUR = 3600
_ROUTES = (
    *(saving, pictures, photos, duplicates, editor, grade, grid, review, team),
    *(score, score_api, thin, policy, evaluation, uploads, jobs, models, upkeep),
)


def create_app(project: Project, *, public: bool = False) -> FastAPI:
    """`public` says that other computers can reach it, so it never works without accounts."""
    scratch = scratch_folder()  # first, because Gradio's components note it as they are made
    door = Authenticator(project, public)
    app = FastAPI(title="Punnet", openapi_url=None)
    app.state.project = project
    app.add_middleware(Guard, door=door)
    app.include_router(Login(project, door).router)
    app.add_exception_handler(PunnetError, _explain)
    for module in _ROUTES:
        app.include_router(module.router, prefix="/api")
    app.mount("/punnet", StaticFiles(directory=STATIC))
    page = build_page(project)
    page.delete_cache = (_HOUR, 24 * _HOUR)  # how often, and at what age
    gr.mount_gradio_app(
        app,
        page,
        "/",
        app_kwargs={"middleware": [Middleware(GradioFilter, scratch=scratch)]},
        blocked_paths=[str(project.folder / name) for name in (DATABASE_FILE, SETTINGS_FILE)],
        theme=THEME,
        head=HEAD,
        footer_links=[],
        run_history=False,
        ssr_mode=False,
        enable_monitoring=False,
        mcp_server=False,
        max_file_size=MAX_FILE_BYTES,
    )
    return app


async def _explain(_: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, 503 if isinstance(error, StoreUnavailable) else 400)
