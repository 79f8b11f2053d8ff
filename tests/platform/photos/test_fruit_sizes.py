import pytest

from punnet import Project
from punnet.core.edits import AddFruit, SetComplete
from tests.projects import save, write_scenes


def box(project, photo, side, fruit=6):
    boxes = [
        AddFruit(fruit=f"{photo}-{n}", photo=photo, xyxy=(n, 0, n + side, side))
        for n in range(fruit)
    ]
    save(project, "Ana", *boxes, SetComplete(photo=photo))


def limit(project):
    text = (project.folder / "punnet.toml").read_text(encoding="utf-8")
    line = next(line for line in text.splitlines() if line.startswith("min_scale"))
    return project.settings.gate.min_scale, line.partition(" from ")[2]


@pytest.mark.slow
def test_the_first_labels_set_the_smallest_fruit_once_unless_somebody_has(tmp_path):
    project = Project.create(tmp_path / "project", "fraise")
    for split, seeds in (("val", [0]), ("train", range(1, 7))):
        write_scenes(tmp_path / split, seeds, width=200, height=200)
        project.import_(tmp_path / split, split=split)
    box(project, 1, 100, fruit=40)  # held out
    for photo in range(2, 6):
        box(project, photo, 20)
    assert limit(project) == (0, "")
    box(project, 6, 20)
    assert limit(project) == (0.003, "30 fruit.")  # a third of 20² / 200²
    box(project, 7, 60, fruit=40)
    assert limit(project) == (0.003, "30 fruit.")

    project.export(tmp_path / "coco", "coco")
    for name, own, expected in (("a", "auto", (0.03, "70 fruit.")), ("b", 0, (0, ""))):
        other = Project.create(tmp_path / name, "fraise")
        other.change_settings({"gate.min_scale": own})
        other.import_(tmp_path / "coco")
        assert limit(other) == expected

    project.change_settings({"gate.min_scale": 0.1})
    assert limit(project) == (0.1, "")
    project.change_settings({"gate.min_scale": "auto"})
    assert limit(project) == (0.03, "70 fruit.")
