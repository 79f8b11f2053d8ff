"""Runs the web app."""

import gc
import ipaddress
import logging
import signal
import socket
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial

import uvicorn
from starlette.types import ASGIApp

from punnet.core.errors import PunnetError
from punnet.platform.project import Project
from punnet.platform.workspace.new_folder import NewFolder


class _Server(uvicorn.Server):
    def __init__(self, app: ASGIApp) -> None:
        super().__init__(
            uvicorn.Config(
                app, log_level="warning", server_header=False, timeout_graceful_shutdown=1
            )
        )

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Open pages hold streams that never end. Cutting them off is not an error to report.
        logging.getLogger("uvicorn.error").setLevel(logging.CRITICAL)
        await super().shutdown(sockets)


def serve_project(
    project: Project | NewFolder, host: str, port: int, ready: Callable[[str], None]
) -> None:
    """Serve until interrupted, telling `ready` the address once it takes connections.

    For a `NewFolder`, the set-up form is served first, and then the project that it gives.
    """
    with _listen(project, host, port) as listener, suppress(KeyboardInterrupt):
        from punnet.annotate.app import create_app

        # Being terminated then tidies up as Ctrl-C does.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        address, port = listener.getsockname()[:2]
        announce: Callable[[], None] = partial(ready, browser_url(address, port))
        if isinstance(project, NewFolder):
            project, announce = _set_up(project, listener, announce), lambda: None
        server = _Server(create_app(project, public=not _is_loopback(address)))
        gc.freeze()  # or every full collection would walk the libraries, and stall a request
        project.live.start()
        try:
            with project.duplicates.regrouping(), _reading_ahead(project):
                announce()
                server.run([listener])
        finally:
            project.live.stop()


@contextmanager
def _reading_ahead(project: Project) -> Iterator[None]:
    """Make a large project's slow first readings while the browser is still loading the page.

    A failure is dropped, since the screen that asks for the same will meet it and explain it.
    """
    reader = ThreadPoolExecutor(1)
    reader.submit(project.review.count)
    reader.submit(project.agreement.report)
    reader.submit(lambda: project.policies.lab.refresh())
    try:
        yield
    finally:
        reader.shutdown(cancel_futures=True)


def _set_up(place: NewFolder, listener: socket.socket, announce: Callable[[], None]) -> Project:
    from punnet.annotate.setup import Setup

    def finished() -> None:
        server.should_exit = True

    setup = Setup(place, finished)
    server = _Server(setup.app)
    announce()
    # A server closes its socket. With this one still open, the browser waits for the next server.
    server.run([listener.dup()])
    if setup.project is None:
        raise KeyboardInterrupt
    return setup.project


def browser_url(address: str, port: int) -> str:
    """Where a browser finds a server bound to this IP address."""
    address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"


def _listen(project: Project | NewFolder, host: str, port: int) -> socket.socket:
    try:
        family, *_, place = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)[0]
        locked = isinstance(project, Project) and project.accounts.exist()
        if not (locked or _is_loopback(str(place[0]))):
            raise PunnetError(
                f"Other computers can reach {host}, so serving there needs a project with accounts."
                " Serve it once without --host, and add one under Project → People, or use"
                " `punnet user PROJECT add NAME --role admin`."
            )
        listener = socket.create_server(place, family=family, dualstack_ipv6=place[0] == "::")
    except (OSError, ValueError) as error:
        raise PunnetError(
            f"Can't listen on {host}, port {port}: {error}. Try another --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _is_loopback(address: str) -> bool:
    return ipaddress.ip_address(address).is_loopback
