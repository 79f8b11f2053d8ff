"""The web app: our routes and static files, with the Gradio page mounted beside them."""

from pathlib import Path

import gradio as gr
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from punnet.annotate.page import HEAD, THEME, build_page
from punnet.annotate.routes import editor, grade, grid, photos, pictures, review, saving
from punnet.core.errors import PunnetError
from punnet.db.database import StoreUnavailable
from punnet.platform.project import Project

STATIC = Path(__file__).with_name("static")


def create_app(project: Project) -> FastAPI:
    app = FastAPI(title="Punnet", openapi_url=None)
    app.state.project = project
    app.add_exception_handler(PunnetError, _explain)
    for module in (saving, pictures, photos, editor, grade, grid, review):
        app.include_router(module.router, prefix="/api")
    app.mount("/punnet", StaticFiles(directory=STATIC))
    return gr.mount_gradio_app(
        app,
        build_page(project),
        "/",
        theme=THEME,
        head=HEAD,
        footer_links=[],
        run_history=False,
        ssr_mode=False,
        enable_monitoring=False,
        max_file_size="2gb",
    )


async def _explain(_: Request, error: Exception) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, 503 if isinstance(error, StoreUnavailable) else 400)
