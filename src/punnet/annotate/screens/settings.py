"""What is harvested, the shooting distance and second opinions, beside the levels."""

import math
from typing import Any

import gradio as gr

from punnet.annotate.access.identity import Person
from punnet.annotate.screens.forms import (
    Updates,
    button,
    calling,
    card,
    menu,
    on,
    on_each,
    on_opening,
    say,
    screen,
    text,
)
from punnet.annotate.screens.levels import LevelsForm
from punnet.core.errors import PunnetError
from punnet.core.schema import OCCLUSION, RIPENESS
from punnet.core.settings.gate import AUTO
from punnet.decision.harvest.size_limit import MIN_FRUIT, MIN_PHOTOS
from punnet.platform.photos.fruit_sizes import latest_scales
from punnet.platform.project import Project
from punnet.platform.upkeep.level_draft import accepted_levels

HARVESTS = [("Ripe fruit that is safe to reach", False), ("All that is safe to reach", True)]
FORMS = [("The fast form, if there is one", "fast"), ("The full models", "full")]
_FORM = "The full models are the paper's pipeline, and slower. A certificate is for one form."
_SAVED = calling("reloadSaying", "The settings are saved.")
_DISTANCE = (
    "A smaller fruit is skipped as too far away, so lower this if you shoot from further off."
    " Leave it empty to have it measured from the labels. Changing it ends a certificate."
)
_MEASURING = (
    f"It is measured once, when {MIN_PHOTOS} photos with {MIN_FRUIT} fruit are labelled. Until then"
    " no fruit is too small."
)
_TWICE = "Two people grade these without seeing each other's answer. Disputes go to Review."
_LIMITS = (
    "For the built-in policies, and for the labels' rule, which says what counts as safe in error"
    " rates where nobody has judged the fruit."
)


def build(project: Project, tab: gr.Tab) -> None:
    with screen():
        notice = text()
        with gr.Row():
            with gr.Column(min_width=340):
                everyday, limits = _Everyday(project), _Limits(project)
            with gr.Column(min_width=340):
                levels = LevelsForm(project)

    def show_settings(person: Person, attribute: str) -> Updates:
        mistake = project.space.settings_file.mistake()
        mistake = mistake and f"The settings file was edited by hand, and has a mistake. {mistake}"
        told = say(mistake or "", style="pn-trouble")
        told += "" if person.may("admin") else say("Only an admin can change these.")
        shown = everyday.shown(person) | limits.shown(person) | levels.shown(person, attribute)
        return {notice: told} | shown

    parts = [notice, *everyday.parts, *limits.parts, *levels.parts]
    on_opening(tab, "reviewer", show_settings, parts, attribute=levels.attribute)


class _Everyday:
    def __init__(self, project: Project) -> None:
        self._project = project
        with card("Harvest and team"):
            reach_only = gr.Radio(HARVESTS, label="What is harvested")
            ripe = gr.CheckboxGroup(label="Ripe enough to pick")
            smallest = gr.Number(
                label="Shooting distance: the smallest fruit to reach for, in % of the photo",
                info=_DISTANCE,
                step=0.05,
            )
            self.sizes = text()
            with gr.Row():
                twice = gr.Number(label="Second opinions, in % of fruit", info=_TWICE)
                policy = menu("Usual policy", info="It decides unless somebody picks another.")
            form = gr.Radio(FORMS, label="What scores photos", info=_FORM)
            self.save = button("Save the settings", "primary")
        self.fields: list[Any] = [reach_only, ripe, smallest, twice, policy, form]
        self.parts = [*self.fields, self.sizes, self.save]
        on_each([smallest.change], "reviewer", self.count_too_small, [smallest], [self.sizes])
        saving = [self.save.click, smallest.submit, twice.submit]
        on(saving, "admin", self.save_settings, self.fields).success(None, js=_SAVED)

    def shown(self, person: Person) -> Updates:
        settings = self._project.settings
        gate, ripeness = settings.gate, settings.attributes.get(RIPENESS)
        levels = [(one.name, one.id) for one in ripeness.levels] if ripeness else []
        smallest = None if gate.measuring else _percent(gate.min_scale)
        values: list[dict[str, Any]] = [
            {"value": gate.reach_only},
            {"value": list(gate.ripe) if levels else [], "choices": levels},
            {"value": smallest},
            {"value": _percent(settings.team.second_opinions)},
            {"value": gate.policy, "choices": list(gate.policies)},
            {"value": settings.form},
        ]
        admin = person.may("admin")
        return {
            **{
                field: gr.update(**own, interactive=admin)
                for field, own in zip(self.fields, values, strict=True)
            },
            self.sizes: self.count_too_small(person, smallest),
            self.save: gr.update(visible=admin),
        }

    def count_too_small(self, _: Person, percent: float | None) -> str:
        if percent is None:
            return say(_MEASURING)
        if not 0 < percent <= 100:
            return ""
        scales, share = latest_scales(self._project.space), percent / 100
        told = f"That is a fruit about {math.sqrt(share):.0%} as wide as the photo."
        if scales:
            small = sum(scale < share for scale in scales)
            told += f" Of the {len(scales):,} fruit boxed last, {small:,} are smaller."
        return say(told)

    def save_settings(
        self,
        _: Person,
        reach_only: bool,
        ripe: list[str],
        smallest: float | None,
        twice: float | None,
        policy: str,
        form: str,
    ) -> None:
        settings = self._project.settings
        values: dict[str, Any] = {
            "gate.reach_only": reach_only,
            "gate.min_scale": AUTO
            if smallest is None
            else _share("smallest fruit", smallest, settings.gate.min_scale),
            "gate.policy": policy,
            "form": form,
            "team.second_opinions": _share("second opinions", twice, settings.team.second_opinions),
        }
        if RIPENESS in settings.attributes and set(ripe) != set(settings.gate.ripe):
            if not ripe:
                raise PunnetError("Tick at least one level that is ripe enough to pick.")
            values["gate.ripe"] = ripe
        self._project.change_settings(values)


class _Limits:
    """The occlusion level of each built-in policy, and of the labels' rule."""

    def __init__(self, project: Project) -> None:
        self._project = project
        with card("How hidden a fruit may be", _LIMITS):
            self.now = text()
            with gr.Row() as self.form:
                self.rule, self.level = menu("For"), menu("Accept up to")
                save = button("Save the limit")
        self.parts = [self.now, self.form, self.rule, self.level]
        saved = on([save.click], "admin", self.save_limit, [self.rule, self.level])
        saved.success(None, js=_SAVED)

    def shown(self, person: Person) -> Updates:
        settings = self._project.settings
        names = {one.id: one.name for one in settings.attributes[OCCLUSION].levels}
        limits = {rule: names[ids[-1]] for rule, ids in accepted_levels(settings).items()}
        return {
            self.now: say(*(f"{rule} accepts up to {name}." for rule, name in limits.items())),
            self.form: gr.update(visible=person.may("admin")),
            self.rule: gr.update(choices=list(limits), value=None),
            self.level: gr.update(choices=[(name, id) for id, name in names.items()], value=None),
        }

    def save_limit(self, _: Person, rule: str | None, level: str | None) -> None:
        if rule is None or level is None:
            raise PunnetError("Choose what the limit is for, and the level.")
        self._project.levels.set_limit(rule, level)


def _percent(share: float) -> float:
    return round(100 * share, 8)


def _share(what: str, percent: float | None, now: float) -> float:
    """One that was left as it was shown stays exactly what it is, or a certificate would lapse."""
    if percent is None or not 0 <= percent <= 100:
        raise PunnetError(f"Give the {what} as a number from 0 to 100.")
    return now if percent == _percent(now) else round(percent / 100, 10)
