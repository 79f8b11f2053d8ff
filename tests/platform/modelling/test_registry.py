import shutil

import pytest

from punnet import PunnetError
from tests.exact_models import colour_grader
from tests.projects import scene_project


def test_models_are_traced_evaluated_and_rolled_back_in_order(trained_project, tmp_path):
    registry = trained_project.models
    first = registry.current()["ripeness"]
    assert (first.snapshot, first.parent, first.card.seed) == (1, None, 0)
    figures = trained_project.evaluate("val")["components"]["ripeness"]["figures"]
    assert figures == first.card.metrics["val"]["figures"]

    def add(outcome):
        folder = shutil.copytree(first.folder, tmp_path / outcome)
        with (folder / "model.bin").open("ab") as weights:
            weights.write(outcome.encode())
        return registry.add(folder, 1, first.id, outcome, "").id

    better, worse = add("promoted"), add("refused")
    assert registry.current()["ripeness"].id == better
    chosen = registry.use(worse)
    assert (chosen.current, chosen.outcome, chosen.first_outcome) == (True, "chosen", "refused")
    assert registry.fallbacks()[worse] == better
    assert [registry.roll_back("ripeness").id for _ in range(2)] == [better, first.id]
    assert first.id not in registry.fallbacks()
    assert registry.get(first.id).first_why == first.first_why != registry.get(first.id).why
    with pytest.raises(PunnetError, match="No earlier model"):
        registry.roll_back("ripeness")


def test_a_grader_with_other_levels_is_not_in_use_and_cannot_be_put_in_use(tmp_path):
    registry = scene_project(tmp_path, 0).models

    def add(levels, channels):
        folder = colour_grader(tmp_path / str(len(levels)), "ripeness", levels, channels)
        return registry.add(folder, None, None, "provisional", "")

    before_a_level_was_added = add(("unripe", "ripe"), (0, 1))
    assert not before_a_level_was_added.current
    retrained = add(("unripe", "half", "ripe"), (0, 1, 2))
    with pytest.raises(PunnetError, match="other levels"):
        registry.use(before_a_level_was_added.id)
    with pytest.raises(PunnetError, match="other levels"):
        registry.roll_back("ripeness")
    assert (registry.current()["ripeness"].id, registry.fallbacks()) == (retrained.id, {})
