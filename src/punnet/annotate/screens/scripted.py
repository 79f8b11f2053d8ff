"""Screens drawn by an ES module, because Gradio's own events drop fast key presses."""

import gradio as gr


def importing(path: str) -> str:
    """JavaScript for Gradio to evaluate, which gives a promise of the module `static/<path>`.

    The address is whole because Chromium caches evaluated code across ports. A bare path would be
    fetched from the Punnet that this browser had open before.
    """
    return f"import(location.origin + '/punnet/{path}')"


def scripted(name: str) -> None:
    """Hand an empty element to `static/<name>/screen.js`, styled by `screen.css` beside it."""
    gr.HTML(
        html_template=f'<div class="pn pn-screen" id="pn-{name}"></div>',
        js_on_load=f"{importing('shell.js')}.then(m => m.mount('{name}', element))",
        head=f'<link rel="stylesheet" href="/punnet/{name}/screen.css">',
        apply_default_css=False,
    )
