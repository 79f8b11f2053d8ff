"""The part of Settings that changes what is graded, and its levels."""

from typing import Any

import gradio as gr

from punnet.annotate.access.identity import Person
from punnet.annotate.screens.forms import (
    Updates,
    button,
    calling,
    card,
    line,
    menu,
    on,
    on_each,
    render,
    say,
    text,
    title_of,
)
from punnet.core.errors import PunnetError
from punnet.core.schema import OCCLUSION, RIPENESS
from punnet.platform.project import Project
from punnet.platform.upkeep.levels import LevelChange, LevelSummary

_ABOUT = "From lowest to highest. No change here rewrites anybody's labels."
_NEW = "Such as disease. It gets keys, a model of its own, and a column in tables and exports."
_SAVED = calling("reloadSaying", "Saved. Other people see it when they reload the page.")
_RENAME, _ADD, _RETIRE, _BRING_BACK = "Rename", "Add", "Retire", "Bring back"
# Stands for "first" among places, and for "no other level" among fates. No level can have this id.
_NONE = "-"


class LevelsForm:
    def __init__(self, project: Project) -> None:
        self._project, self._levels = project, project.levels
        with card("What is graded", _ABOUT):
            self.attribute = gr.Radio(label="Attribute", show_label=False, interactive=True)
            with gr.Row():
                self.question = line("Question that people are asked", 5)
                self.reword = button("Save the question")
            self.table = text()
            self.verb = gr.Radio(label="Change a level", interactive=True)
            with gr.Column(visible=False) as self.change:
                with gr.Row():
                    self.level, self.other = menu("Level"), menu("Place")
                self.effects = text()
                self.name = line("Level's name", max_length=60)
                self.definition = line("Definition", 3, max_length=500)
                self.confirm = button(_RENAME, "primary")
            self.remove = button("Stop grading this", visible=False)
        with card("Grade something new", _NEW) as self.new:
            new = [
                line("What is it called?", max_length=40),
                line("What are people asked?", max_length=500),
                gr.Textbox(label="Its levels, one to a line, lowest first", lines=3),
            ]
            add = button("Add it")

        chosen = [self.attribute, self.verb, self.level]
        asked = [*chosen, self.other, self.name, self.definition]
        verdict = [self.effects, self.confirm]
        self.parts = [*asked, *verdict, self.question, self.reword, self.table, self.change]
        self.parts += [self.remove, self.new]
        on_each([self.attribute.input], "reviewer", self.show_levels, chosen[:1], self.parts)
        on_each([self.verb.input], "admin", self.choose_change, chosen[:2], self.parts)
        on_each([self.level.input], "admin", self.choose_change, chosen, self.parts)
        on_each([self.other.input, self.name.input], "admin", self.preview_level, asked, verdict)
        submitting = [self.confirm.click, self.name.submit, self.definition.submit]
        rewording = [self.reword.click, self.question.submit]
        for saved in (
            on(submitting, "admin", self.change_level, asked),
            on(rewording, "admin", self.save_question, [self.attribute, self.question]),
            on([add.click], "admin", self.add_attribute, new),
            on([self.remove.click], "admin", self.remove_attribute, [self.attribute]),
        ):
            saved.success(None, js=_SAVED)

    def shown(self, person: Person, asked: str) -> Updates:
        names = list(self._project.settings.attributes)
        choices = [(title_of(name), name) for name in names]
        attribute = asked if asked in names else names[0]
        return self.show_levels(person, attribute) | {
            self.attribute: gr.update(choices=choices, value=attribute),
            self.new: gr.update(visible=person.may("admin")),
        }

    def show_levels(self, person: Person, attribute: str) -> Updates:
        admin, (in_use, retired) = person.may("admin"), self._of(attribute)
        verbs = [_RENAME, _ADD] + [_RETIRE] * (len(in_use) > 2) + [_BRING_BACK] * bool(retired)
        question = self._project.settings.attributes[attribute].question
        names = {one.id: one.name for one in in_use}
        unused = attribute not in (OCCLUSION, RIPENESS) and not any(one.fruit for one in in_use)
        return {
            self.question: gr.update(value=question, interactive=admin),
            self.reword: gr.update(visible=admin),
            self.table: render("levels", levels=in_use + retired, names=names),
            self.verb: gr.update(choices=verbs, value=None, visible=admin),
            self.change: gr.update(visible=False),
            self.remove: gr.update(visible=admin and unused),
        }

    def choose_change(
        self, person: Person, attribute: str, verb: str, level: str | None = None
    ) -> Updates:
        """Fill the form in for this change to this level, or else to the last one."""
        in_use, retired = self._of(attribute)
        offered = (retired if verb == _BRING_BACK else in_use) or in_use
        own = next((one for one in offered if one.id == level), offered[-1])
        if verb == _RETIRE:
            fates = [(f"Count as {one.name}", one.id) for one in in_use if one != own]
            label, others, other = "Its fruit", [("Grade them again", _NONE), *fates], _NONE
        else:
            places = [(f"After {one.name}", one.id) for one in in_use]
            label, others, other = "Place", [("First (lowest)", _NONE), *places], in_use[-1].id
        name, definition = ("", "") if verb == _ADD else (own.name, own.definition)
        levels = [(one.name, one.id) for one in offered]
        return self.preview_level(person, attribute, verb, own.id, other, name, definition) | {
            self.change: gr.update(visible=True),
            self.level: gr.update(choices=levels, value=own.id, visible=verb != _ADD),
            self.other: gr.update(
                label=label, choices=others, value=other, visible=verb != _RENAME
            ),
            self.name: gr.update(value=name, visible=verb != _RETIRE),
            self.definition: gr.update(value=definition, visible=verb != _RETIRE),
        }

    def preview_level(
        self, _: Person, attribute: str, verb: str, level: str, other: str, name: str, about: str
    ) -> Updates:
        # What a change does is in sight before its name is typed, since Enter then makes it.
        name = name.strip() or "Unnamed level"
        try:
            effects = self._apply(attribute, verb, level, other, name, about, dry_run=True).effects
            told, possible = say(*effects), True
        except PunnetError as error:
            told, possible = say(str(error), style="pn-trouble"), False
        label = f"{verb} the level"
        return {self.effects: told, self.confirm: gr.update(value=label, interactive=possible)}

    def change_level(self, _: Person, *asked: Any) -> None:
        self._apply(*asked)

    def save_question(self, _: Person, attribute: str, question: str) -> None:
        self._project.change_settings({f"attributes.{attribute}.question": question.strip()})

    def add_attribute(self, _: Person, name: str, question: str, levels: str) -> None:
        names = [one for one in levels.splitlines() if one.strip()]
        self._levels.add_attribute(name, question, names)

    def remove_attribute(self, _: Person, attribute: str) -> None:
        self._levels.remove_attribute(attribute)

    def _apply(
        self,
        attribute: str,
        verb: str,
        level: str,
        other: str,
        name: str,
        definition: str,
        dry_run: bool = False,
    ) -> LevelChange:
        named = None if other == _NONE else other
        if verb == _RETIRE:
            return self._levels.retire(attribute, level, named, dry_run=dry_run)
        if verb == _RENAME:
            return self._levels.rename(attribute, level, name, definition, dry_run=dry_run)
        return self._levels.add(
            attribute,
            name,
            after=named,
            first=named is None,
            id=level if verb == _BRING_BACK else None,
            definition=definition,
            dry_run=dry_run,
        )

    def _of(self, attribute: str) -> tuple[list[LevelSummary], list[LevelSummary]]:
        """The levels in use, and the retired ones."""
        if (levels := self._levels.all().get(attribute)) is None:
            raise PunnetError("Somebody has changed what is graded. Reload the page.")
        return [one for one in levels if not one.retired], [one for one in levels if one.retired]
