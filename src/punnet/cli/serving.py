"""Commands that serve the web app."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from punnet.cli.console import AsJson, answer, err, open_project, out, progress_bars

if TYPE_CHECKING:
    from punnet.platform.project import Project
    from punnet.platform.workspace.new_folder import NewFolder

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
    project: Annotated[
        Path, typer.Argument(metavar="[PROJECT]", help="A project's folder, or a new one.")
    ] = Path(),
    host: Host = "127.0.0.1",
    port: Port = 7860,
    browser: OpenBrowser = False,
    as_json: AsJson = False,
) -> None:
    """Serve the web app. Where there is no project yet, it offers to make one."""
    from punnet.platform.workspace.new_folder import NewFolder, holds_project

    if holds_project(project):
        return _serve(open_project(project), host, port, browser, as_json)
    place = NewFolder.at(project)
    err.print(f"{project.absolute()} is not a project yet.")
    _serve(place, host, port, browser, as_json)


def _serve(
    project: "Project | NewFolder", host: str, port: int, browser: bool, as_json: bool
) -> None:
    import webbrowser

    from punnet.annotate.server import serve_project

    def ready(url: str) -> None:
        answer({"url": url}, as_json, lambda _: out.print(f"Punnet is at {url} (Ctrl-C stops it)"))
        if browser:
            webbrowser.open(url)

    serve_project(project, host, port, ready)
