"""The Photos tab. Gradio's own components can't take dropped folders or page through thumbnails."""

import gradio as gr

from punnet.annotate.screens.scripted import scripted
from punnet.platform.project import Project


def build(project: Project, tab: gr.Tab) -> None:
    scripted("photos")
