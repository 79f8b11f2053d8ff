import pytest

from punnet.core.scored import ModelCard
from punnet.core.words import of_100
from punnet.platform.modelling.quality import how_good
from tests.projects import scene_project


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    return scene_project(tmp_path_factory.mktemp("quality"), 0).settings


def card(component, split="val", spread=0.05, **figures):
    measured = {k: {"value": v, "low": v - spread, "high": v} for k, v in figures.items()}
    metrics = {split: {"photos": 40, "fruit": 1322, "figures": measured}}
    made = {"architecture": "any", "input_size": 64, "seed": 0, "starting_weights": "none"}
    return ModelCard(component=component, metrics=metrics, **made)


@pytest.mark.parametrize(
    ("share", "said"),
    [(0, "0"), (0.004, "0.4"), (0.00004, "0.004"), (0.042, "4"), (0.996, "99.6"), (1, "100")],
)
def test_some_is_never_rounded_to_none_or_all(share, said):
    assert of_100(share) == said


def test_a_model_is_described_by_val_with_its_weak_side(settings):
    found = how_good(card("detector", recall=0.84, precision=0.9), settings)
    assert found.summary == (
        "Finds 84 of 100 fruit. Of 100 boxes that it draws, 10 match no labelled fruit."
    )
    assert "1,322 fruit in 40 photos" in found.evidence
    assert found.evidence.endswith(". Over many photos like them, expect 79 to 84 of 100.")

    lazy = card("ripeness", spread=0.3, accuracy=0.9, recall_unripe=1, recall_ripe=0)
    assert "worst on “Ripe”, with 0 of 100" in how_good(lazy, settings).summary
    assert "only a rough idea" in how_good(lazy, settings).evidence
    assert how_good(card("detector", "test", recall=0.8), settings).headline == "Not measured"
