"""Serves docs/ as the manual, so that it needs no network and always matches this version."""

import re
from functools import cache
from itertools import pairwise
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse, RedirectResponse
from fastapi.templating import Jinja2Templates
from markdown_it import MarkdownIt

from punnet.annotate.places import PLACES

_HERE = Path(__file__).resolve().parent
# A wheel carries a copy. A checkout has only the original.
FOLDER = _HERE / "docs" if (_HERE / "docs").is_dir() else _HERE.parents[2] / "docs"
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")
_TEMPLATES = Jinja2Templates(_HERE)

router = APIRouter(prefix="/manual")


@router.get("")
def first_page() -> Response:
    return RedirectResponse(f"/manual/{PLACES['Home'][0].manual}.md")


@router.get("/{name:path}")
def page(name: str, request: Request) -> Response:
    """Pages keep their files' names, so the links between them work as they are written."""
    if (file := _files().get(name)) is None:
        raise HTTPException(404, "The manual has no such page.")
    if file.suffix != ".md":
        return FileResponse(file)
    context = {"name": name, "titles": _titles(), "body": _as_html(file)}
    return _TEMPLATES.TemplateResponse(request, "manual.html", context)


@cache
def _files() -> dict[str, Path]:
    return {one.relative_to(FOLDER).as_posix(): one for one in FOLDER.rglob("*.*")}


@cache
def _titles() -> dict[str, str]:
    """Each page's first line, by its name. The guides go first."""
    titles = {
        name: _text_of(file).partition("\n")[0].lstrip("# ")
        for name, file in _files().items()
        if file.suffix == ".md"
    }
    return dict(sorted(titles.items(), key=lambda one: ("/" not in one[0], one[1].casefold())))


def _text_of(file: Path) -> str:
    """Without the comment that a generated page starts with."""
    return re.sub(r"\A<!--.*?-->\s*", "", file.read_text("utf-8"), flags=re.DOTALL)


def _as_html(file: Path) -> str:
    """Headings get the ids that GitHub gives them. Links to the repository's files become text."""
    tokens = _MARKDOWN.parse(_text_of(file))
    for link in (one for token in tokens for one in token.children or () if "href" in one.attrs):
        if not (file.parent / str(link.attrs["href"])).resolve().is_relative_to(FOLDER):
            del link.attrs["href"]
    for opening, words in pairwise(tokens):
        if opening.type == "heading_open":
            opening.attrSet("id", re.sub(r"[^\w -]", "", words.content.lower()).replace(" ", "-"))
    return str(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))
