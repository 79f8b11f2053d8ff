import gradio as gr

from punnet.platform.project import Project


def build(project: Project, tab: gr.Tab) -> None:
    gr.Markdown("jobs")
