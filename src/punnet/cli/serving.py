"""Commands that serve the web app."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from punnet.cli.console import AsJson, ProjectFolder, answer, open_project, out, progress_bars

if TYPE_CHECKING:
    from punnet.platform.project import Project

commands = typer.Typer()

Host = Annotated[str, typer.Option(help="Any address but loopback needs accounts.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]
OpenBrowser = Annotated[bool, typer.Option("--open/--no-open", help="Open it in a browser.")]


@commands.command()
def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path("punnet-demo"),
    port: Port = 7860,
    browser: OpenBrowser = True,
    as_json: AsJson = False,
) -> None:
    """Make a project from generated greenhouse scenes, and serve it."""
    from punnet.platform.demo.project import open_demo

    with progress_bars() as on_progress:
        project = open_demo(folder, on_progress)
    _serve(project, "127.0.0.1", port, browser, as_json)


@commands.command()
def serve(
    project: ProjectFolder,
    host: Host = "127.0.0.1",
    port: Port = 7860,
    browser: OpenBrowser = False,
    as_json: AsJson = False,
) -> None:
    """Serve the web app."""
    _serve(open_project(project), host, port, browser, as_json)


def _serve(project: "Project", host: str, port: int, browser: bool, as_json: bool) -> None:
    import webbrowser

    from punnet.annotate.server import serve_project

    def ready(url: str) -> None:
        answer({"url": url}, as_json, lambda _: out.print(f"Punnet is at {url} (Ctrl-C stops it)"))
        if browser:
            webbrowser.open(url)

    serve_project(project, host, port, ready)
