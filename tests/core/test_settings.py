import pytest

from punnet.core.errors import PunnetError
from punnet.core.settings import read_settings
from punnet.core.settings.gate import Policy
from punnet.platform.workspace.presets import preset_settings, preset_text

TOMATO = preset_text("tomato").replace('min_scale = "auto"', "min_scale = 0.005")
DISEASE = """
[attributes.disease]
levels = [{ id = 0, name = "Healthy" }, { id = 1, name = "Spotted" }]
"""


@pytest.fixture
def read(tmp_path):
    def settings(text, encoding="utf-8"):
        (tmp_path / "punnet.toml").write_text(text, encoding=encoding)
        return read_settings(tmp_path / "punnet.toml")

    return settings


@pytest.mark.parametrize(
    ("typed", "crop", "red"),
    [
        (" Cherry  tomatoes", "Cherry tomatoes", "ripe"),
        ("blackberry", "blackberry", None),
        ("草莓", "草莓", None),
        ("pe\u0302che", "pêche", None),
        ('a"\\\n[gate]', 'a"\\ [gate]', None),
    ],
)
def test_any_crop_gets_levels(typed, crop, red):
    settings = preset_settings(typed)
    ripeness = settings.attributes["ripeness"]
    assert (settings.crop, ripeness.ids) == (crop, ("unripe", "half", "ripe"))
    assert getattr(ripeness.find("red"), "id", None) == red


@pytest.mark.parametrize("crop", ["", " ", "?", "x" * 61, "a\0", "a\udcff"])
def test_a_crop_needs_a_name(crop):
    with pytest.raises(PunnetError, match="Name the crop"):
        preset_settings(crop)


def test_a_new_project_holds_the_published_policies():
    gate = preset_settings("melon").gate
    assert (gate.min_scale, gate.measuring, gate.overlap_thresholds) == (0, True, (0.05, 0.20))
    assert (
        gate.named(None) == gate.named("safety-first") == Policy(max_occlusion="0", max_overlap=1)
    )
    assert gate.named("efficiency-first") == Policy(max_occlusion="1", max_overlap=1)


def test_an_attribute_is_added_without_code(read):
    questions = read(TOMATO + DISEASE, "utf-8-sig").questions
    assert list(questions) == ["occlusion", "ripeness", "disease", "call"]
    assert questions["disease"].ids == ("0", "1")
    assert questions["ripeness"].find("Semi_Ripe").id == "half"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("min_scale =", "min_scael =", "gate.min_scael: there is no such setting"),
        ("min_scale = 0.005", "min_scale = 5", "gate.min_scale"),
        ("min_scale = 0.005", "min_scale = nan", "gate.min_scale"),
        ("min_scale = 0.005", "min_scale = 0,005", "not valid TOML.*line"),
        ("[0.05, 0.20]", "[0.20, 0.05]", "rising order"),
        ('policy = "safety-first"', 'policy = "fast"', "one of: safety-first"),
        ('ripe = ["ripe"]', 'ripe = ["red"]', "unripe, half, ripe"),
        ('"turning"', '"green"', "'green' is already taken"),
        ("attributes.occlusion", "attributes.hidden", r"needs \[attributes.occlusion\]"),
        ("attributes.ripeness", "attributes.decision", "can't be called 'decision'"),
    ],
)
def test_a_mistake_is_named(read, old, new, cause):
    with pytest.raises(PunnetError, match=cause):
        read(TOMATO.replace(old, new))


def test_another_encoding_is_named(read):
    with pytest.raises(PunnetError, match="Save it as UTF-8"):
        read(TOMATO, "utf-16")


def test_an_unknown_policy_lists_the_known_ones():
    with pytest.raises(PunnetError, match="safety-first or efficiency-first"):
        preset_settings("melon").gate.named("fast")
