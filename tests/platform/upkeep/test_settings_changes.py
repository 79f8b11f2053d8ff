"""What the Settings screen does to `punnet.toml`."""

import pytest

from punnet import Project, PunnetError
from punnet.core.edits import Grade
from tests.projects import save, scene_project

BY_HAND = """
[attributes.size]  # ours
levels = [{ id = "s", name = "Small" }, { id = "l", name = "Large" }]
"""


@pytest.fixture
def project(tmp_path):
    return scene_project(tmp_path, 1, settings=BY_HAND)


def written(project):
    return (project.folder / "punnet.toml").read_text(encoding="utf-8")


def test_only_the_lines_that_change_are_touched(project):
    before = written(project)
    project.change_settings({"gate.policy": "safety-first", "team.second_opinions": 0.0})
    for wrong, cause in (("gate.min_scale", "less than or equal to 1"), ("gate.scale", "scale")):
        with pytest.raises(PunnetError, match=cause):
            project.change_settings({wrong: 2})
    assert written(project) == before
    project.change_settings({"gate.min_scale": 0.01, "team.second_opinions": 0.1})
    project.levels.set_limit("efficiency-first", "Severe")
    project.levels.add_attribute("Skin marks", "Any marks?", ["None", "Some"])
    project.change_settings({"attributes.size.question": 'Is it "large"?'})
    assert [line for line in before.splitlines() if line not in written(project)] == [
        "min_scale = 0.005",
        'efficiency-first = { max_occlusion = "1", max_overlap = 1 }',
    ]
    settings = Project(project.folder).settings
    assert (settings.gate.min_scale, settings.team.second_opinions) == (0.01, 0.1)
    assert settings.gate.policies["efficiency-first"].max_occlusion == "2"
    assert settings.attributes["size"].question == 'Is it "large"?'
    assert settings.attributes["skin_marks"].ids == ("none", "some")


@pytest.mark.slow
def test_an_attribute_is_named_in_any_alphabet_and_comes_back_from_exports(project, tmp_path):
    names = {"Blütenend-Fäule": "blütenend_fäule", "Größe": "größe", "病害": "病害", "रोग": "रोग"}
    for name, key in names.items():
        project.levels.add_attribute(name, "", ["Nein", "Übel"])
        save(project, "Ana", Grade(fruit=1, attribute=key, level="übel"))
    for format in ("coco", "voc", "cvat", "csv"):
        project.export(tmp_path / format, format)
        other = Project.create(tmp_path / f"{format}-again", "tomato")
        for name in names:
            other.levels.add_attribute(name, "", ["Nein", "Übel"])
        other.import_(tmp_path / format)
        assert [other.status().levels[key]["übel"] for key in names.values()] == [1] * 4, format


def test_an_attribute_can_go_until_it_has_labels(project):
    levels, before = project.levels, written(project)
    for name, names, cause in (
        ("2 spots", "ab", "starts with a letter"),
        ("../", "ab", "starts with a letter"),
        ("Size", "ab", "already"),
        ("Photo", "ab", "can't be called"),
        ("Rot", "a", "2 to 9"),
        ("Rot", "aA", "already taken"),
    ):
        with pytest.raises(PunnetError, match=cause):
            levels.add_attribute(name, "", list(names))
    assert written(project) == before
    levels.add_attribute("Rot", "", ["No", "Yes"])
    save(project, "Ana", Grade(fruit=1, attribute="rot", level="yes"))
    for name, cause in (("rot", "has to stay"), ("ripeness", "Only what you added")):
        with pytest.raises(PunnetError, match=cause):
            levels.remove_attribute(name)
    levels.remove_attribute("size")
    assert list(Project(project.folder).settings.attributes) == ["occlusion", "ripeness", "rot"]


def test_levels_can_be_called_by_symbols(project):
    project.levels.add_attribute("Rot", "", ["+", "++"])
    project.levels.add("rot", "🍅")
    project.levels.rename("rot", "+", "–")
    project.levels.retire("rot", "🍅", "++")
    project.levels.add("rot", "🍅", first=True)
    rot = project.settings.attributes["rot"]
    assert [rot.named(name).name for name in ("🍅", "+", "++")] == ["🍅", "–", "++"]
    assert rot.ids == ("1-tomato", "1-plus-sign", "2-plus-sign")
    assert rot.find("") is rot.find("?") is None
    with pytest.raises(PunnetError, match="Give the level a name"):
        project.levels.add("rot", " ")
