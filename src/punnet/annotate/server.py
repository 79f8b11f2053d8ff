"""Runs the web app."""

import socket
from collections.abc import Callable

import uvicorn

from punnet.annotate.app import create_app
from punnet.core.errors import PunnetError
from punnet.platform.project import Project


def serve_project(project: Project, host: str, port: int, ready: Callable[[str], None]) -> None:
    """Serve until interrupted, telling `ready` the address once it takes connections."""
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        raise PunnetError(f"Can't listen on {host}:{port}: {error}. Try another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(create_app(project), log_level="warning", timeout_graceful_shutdown=2)
    project.tutor.start()
    ready(f"http://{host}:{listener.getsockname()[1]}")
    try:
        uvicorn.Server(config).run([listener])
    finally:
        project.tutor.stop()
