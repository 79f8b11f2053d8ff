import pytest

from punnet.core.errors import PunnetError
from punnet.core.schema import Attribute, Level
from punnet.formats.classes import map_attributes, map_class
from punnet.platform.workspace.presets import preset_settings

QUESTIONS = preset_settings("tomato").questions


@pytest.mark.parametrize(
    ("names", "level"),
    [
        (["b_green", "unripe", "not_ripe", "UnRipe", "Un-ripe tomatoes"], "unripe"),
        (["l_half_ripened", "half_ripened", "Semi-ripe cherry", "halfRipeTomato"], "half"),
        (["Ripe_cherry", "b_fully_ripened", "RED", "ripeness: ripe"], "ripe"),
    ],
)
def test_names_that_map(names, level):
    for name in names:
        assert map_class(name, QUESTIONS, {}) == {"ripeness": level}, name


@pytest.mark.parametrize(
    "name",
    [
        *("overripe", "over_ripe", "green leaf", "not red", "mature green", "50% ripe", "stripe"),
        *("0", "2", "Melon", "fruit", "", "severe", "skip"),
    ],
)
def test_names_that_are_not_guessed(name):
    assert map_class(name, QUESTIONS, {}) == {}


def test_a_number_never_maps_even_when_levels_are_numbered():
    numbered = {"ripeness": QUESTIONS["occlusion"]}
    assert map_class("1", numbered, {}) == {}
    assert map_class("ripeness_1", numbered, {}) == {"ripeness": "1"}


@pytest.mark.parametrize(
    ("target", "grades"),
    [
        ("Half ripe", {"ripeness": "half"}),
        ("occlusion:2", {"occlusion": "2"}),
        ("skip", {"call": "skip"}),
        ("None", {}),
    ],
)
def test_overrides(target, grades):
    assert map_class("B_Green", QUESTIONS, {"b_green": target}) == grades


@pytest.mark.parametrize("target", ["rotten", "occlusion:ripe", "colour:red", "", "-1"])
def test_a_bad_override_is_refused_whichever_class_it_is_for(target):
    with pytest.raises(PunnetError, match="ripeness:unripe"):
        map_class("green", QUESTIONS, {"other": target})


def test_an_ambiguous_override_is_refused():
    disease = Attribute(levels=(Level(id="no", name="No"), Level(id="bad", name="Severe")))
    with pytest.raises(PunnetError, match="occlusion:2 or disease:bad"):
        map_class("x", QUESTIONS | {"disease": disease}, {"x": "severe"})


@pytest.mark.parametrize(
    ("raw", "grades", "unmapped"),
    [
        ({"Occlusion": "1.0", "call": " SKIP"}, {"occlusion": "1", "call": "skip"}, []),
        ({"occlusion": "severe", "ripeness": ""}, {"occlusion": "2"}, []),
        ({"occlusion": "-1", "occluded": "false"}, {}, ["occlusion=-1", "occluded"]),
        ({"occlusion": "1.5", "ripeness": "0"}, {}, ["occlusion=1.5", "ripeness=0"]),
        ({"occlusion": "1", "OCCLUSION": "2"}, {"occlusion": "1"}, ["OCCLUSION=2"]),
    ],
)
def test_attributes(raw, grades, unmapped):
    assert map_attributes(raw, QUESTIONS) == (grades, unmapped)
