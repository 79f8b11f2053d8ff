import shutil

import pytest

from punnet import PunnetError


def test_models_are_traced_evaluated_and_rolled_back_in_order(trained_project, tmp_path):
    registry = trained_project.models
    first = registry.current()["ripeness"]
    assert (first.snapshot, first.outcome, first.card.seed) == (1, "provisional", 0)
    figures = trained_project.evaluate("val")["ripeness"]["figures"]
    assert figures == first.card.metrics["val"]["figures"]

    def add(outcome):
        folder = shutil.copytree(first.folder, tmp_path / outcome)
        with (folder / "model.bin").open("ab") as weights:
            weights.write(outcome.encode())
        return registry.add(folder, 1, first.id, outcome, "").id

    better, worse = add("promoted"), add("refused")
    assert registry.current()["ripeness"].id == better
    assert registry.use(worse).current
    assert [registry.roll_back("ripeness").id for _ in range(2)] == [better, first.id]
    with pytest.raises(PunnetError, match="No earlier model"):
        registry.roll_back("ripeness")
