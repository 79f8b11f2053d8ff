"""The one page: a Gradio tab for each screen, which the header's menu opens."""

from itertools import chain

import gradio as gr

from punnet.annotate.places import PLACES
from punnet.annotate.screens.scripted import importing, scripted
from punnet.platform.project import Project

# System fonts, because Gradio's defaults are fetched from the web.
THEME = gr.themes.Base(
    primary_hue="blue",
    neutral_hue="zinc",
    font=["system-ui", "sans-serif"],
    font_mono=["ui-monospace", "monospace"],
)
HEAD = (
    '<link rel="stylesheet" href="/punnet/app.css">'
    '<link rel="stylesheet" href="/punnet/frame/header.css">'
    '<script type="module" src="/punnet/shell.js"></script>'
)


def build_page(project: Project) -> gr.Blocks:
    page = gr.Blocks(title="Punnet", fill_width=True, analytics_enabled=False)
    # The tabs' own buttons are hidden. Unless they wrap, Gradio removes those that don't fit.
    with page, gr.Tabs(elem_id="pn-tabs", overflow_behavior="wrap"):
        for screen in chain(*PLACES.values()):
            with gr.Tab(screen.title, elem_id=f"tab-{screen.name}") as tab:
                if screen.build:
                    screen.build(project, tab)
                else:
                    scripted(screen.name)
        page.load(None, js=f"() => {{ {importing('shell.js')}.then(m => m.restoreView()) }}")
    page.queue(default_concurrency_limit=None)
    return page
