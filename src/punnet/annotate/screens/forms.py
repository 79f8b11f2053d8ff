"""What the screens of ordinary Gradio components share."""

import html
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from typing import Any

import gradio as gr
from gradio.blocks import Block
from gradio.events import Dependency

from punnet.annotate.access.identity import Role, acting
from punnet.annotate.screens.scripted import importing
from punnet.core.errors import PunnetError
from punnet.core.schema import CALL
from punnet.platform.views.html import templates_of

# New values, or `gr.update`s, for some of an event's outputs.
Updates = dict[Block, Any]

STYLE = '<link rel="stylesheet" href="/punnet/shared/forms.css">'
_SCRIPT = importing("shared/forms.js")


@contextmanager
def explaining() -> Iterator[None]:
    """Show a failure's cause and remedy on the page, where Gradio reads it as HTML."""
    try:
        yield
    except PunnetError as error:
        raise gr.Error(html.escape(str(error)), print_exception=False) from None


def on(
    triggers: Sequence[Any],
    role: Role,
    work: Callable[..., Any],
    inputs: Sequence[Any] = (),
    outputs: Sequence[Any] = (),
    **options: Any,
) -> Dependency:
    """Call `work` with the person and the inputs' values, if that person has the role."""

    def handle(request: gr.Request, *values: Any) -> Any:
        person = acting(request, role)
        with explaining():
            return work(person, *values)

    handle.__name__ = work.__name__
    options = {"show_progress": "hidden", "trigger_mode": "once"} | options
    # `gr.on` can't take the success or failure of another event.
    listen = triggers[0] if len(triggers) == 1 else partial(gr.on, list(triggers))
    event: Dependency = listen(handle, list(inputs), list(outputs), **options)
    return event


def on_each(*event: Any, **options: Any) -> Dependency:
    """As `on`, for what only reads. One that comes while another is answered is not dropped.

    These often follow another event at once, so they avoid Gradio's queue: an event that joins it
    just as the last one's stream closes never gets its answer. Only the queue shows an error's
    words, so `work` returns what it has to say.
    """
    return on(*event, trigger_mode="always_last", queue=False, **options)


def calling(function: str, *arguments: str) -> str:
    """An event's `js` that calls a function of `static/shared/forms.js`."""
    return f"() => {{ {_SCRIPT}.then(m => m.{function}(...{json.dumps(arguments)})) }}"


def on_opening(
    tab: gr.Tab, role: Role, work: Callable[..., Any], outputs: Sequence[Any], **kept: gr.Radio
) -> None:
    """Keep choices in the screen's address, under their keywords.

    As the screen opens, `work` gets each one's value from there, or "" if it has none.
    """
    name = str(tab.elem_id).removeprefix("tab-")
    keys, radios = ", ".join(kept), list(kept.values())
    record = f"({keys}) => {{ {_SCRIPT}.then(m => m.record('{name}', {{{keys}}})) }}"
    read = f"async () => {json.dumps(list(kept))}.map((await {_SCRIPT}).askedFor)"
    asked = [gr.Textbox(visible=False) for _ in kept]
    opened = on_each([tab.select], role, work, asked, outputs, js=read)
    changes: list[Any] = [opened.success, *(radio.input for radio in radios)]
    for listen in changes:
        listen(None, radios, js=record)


@contextmanager
def screen() -> Iterator[None]:
    """Holds a screen's forms, and loads their styles."""
    with gr.Column(elem_classes="pn-forms"):
        gr.HTML(head=STYLE, js_on_load=_SCRIPT, elem_classes="pn-unseen")
        yield


@contextmanager
def card(title: str, about: str = "", **options: Any) -> Iterator[gr.Column]:
    with gr.Column(elem_classes="pn-form", min_width=0, **options) as column:
        text(render("heading", title=title, about=about))
        yield column


def button(label: str, variant: Any = "secondary", **options: Any) -> gr.Button:
    return gr.Button(label, variant=variant, size="md", scale=0, min_width=0, **options)


def line(label: str, max_lines: int = 1, **options: Any) -> gr.Textbox:
    """A box for one line of text, in which Enter submits. It may wrap to `max_lines`."""
    return gr.Textbox(label=label, max_lines=max_lines, interactive=True, **options)


def menu(label: str, **options: Any) -> gr.Dropdown:
    return gr.Dropdown(label=label, filterable=False, interactive=True, **options)


def text(value: str = "") -> gr.HTML:
    """Shows HTML as it is, so users' text must come through `render` or `say`."""
    template = '<div class="pn pn-text" aria-live="polite">${value}</div>'
    return gr.HTML(value, html_template=template, js_on_load=None, apply_default_css=False)


def job_line(kind: str, *, outcome: bool = True, recall: bool = False) -> gr.HTML:
    """Shows the running jobs of a kind, and fires `stop` when one ends.

    Give it the id of each job that the form starts. It shows that job's `outcome` and, with
    `recall`, that of one from before the page was loaded.
    """
    options = json.dumps({"kind": kind, "outcome": outcome, "recall": recall})
    follow = f"m.followJobs({{element, props, watch, trigger}}, {options})"
    return gr.HTML(
        html_template='<div class="pn"></div>',
        js_on_load=f"{_SCRIPT}.then(m => {follow})",
        apply_default_css=False,
    )


def render(template: str, **values: Any) -> str:
    """Every value is escaped, so users' text stays text."""
    return _TEMPLATES.get_template(f"{template}.html").render(**values).strip()


def say(*sentences: str, style: str = "") -> str:
    return render("sentences", sentences=sentences, style=style)


def title_of(question: str) -> str:
    return "Harvest call" if question == CALL else question.replace("_", " ").capitalize()


def when(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"


_TEMPLATES = templates_of("punnet.annotate.screens")
_TEMPLATES.filters |= {
    "number": "{:,}".format,
    "percent": "{:.0%}".format,
    "question": title_of,
    "when": when,
}
