"""Reads a source as an import into a tomato project would."""

from punnet.formats.files.choices import Choices
from punnet.formats.files.source import Guidance
from punnet.formats.reading import read_source
from punnet.platform.workspace.presets import preset_settings

QUESTIONS = preset_settings("tomato").questions


def guided(path, asked=None, known=(), model_labelled=False, **answers):
    """The open questions are added to `asked`; without that list, there must be none."""
    choices = Choices(answers)
    guidance = Guidance(choices=choices, questions=QUESTIONS)
    incoming = read_source(path, lambda: known, model_labelled=model_labelled, guidance=guidance)
    still_open = [one for one in choices.made() if one.answer is None]
    if asked is None:
        assert still_open == []
    else:
        asked += still_open
    return incoming


def fruit_of(incoming):
    return [(one.xyxy, one.class_name) for photo in incoming.photos for one in photo.fruit or ()]


def causes(incoming):
    return [problem.cause for problem in incoming.problems]
