import numpy as np
import pytest

from punnet.core.schema import Attribute, Level
from punnet.decision.hidden_share import guess_occlusion, hidden_share

Y, X = np.mgrid[-100:101, -100:101]
DISC = np.hypot(X, Y) <= 100


def levels(*definitions):
    made = (Level(id=str(i), name=f"L{i}", definition=text) for i, text in enumerate(definitions))
    return Attribute(levels=tuple(made))


@pytest.mark.parametrize(
    ("region", "share"),
    [
        (DISC, 0),
        (DISC[::2], 0),  # A long fruit is not a hidden one.
        (DISC & ~((X > 0) & (Y > 0)), 0.25),
        (DISC & (abs(X) > 32), 0.40),  # behind a branch
    ],
)
def test_the_share_is_what_an_ellipse_lacks(region, share):
    assert hidden_share(region) == pytest.approx(share, abs=0.08 if share else 0)


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (300, 2)])
def test_a_sliver_has_a_share_too(shape):
    assert 0 <= hidden_share(np.ones(shape, bool)) < 1


def test_levels_are_read_from_the_projects_own_definitions():
    shares = [0, 0.15, 0.4, 0.9]
    usual = levels("Under 5% hidden", "5–30% hidden", "Over 30% hidden")
    assert guess_occlusion(shares, usual).likeliest == ["0", "1", "2", "2"]
    assert guess_occlusion(shares, levels("bis 50,5 %", "mehr")).likeliest == ["0", "0", "0", "1"]
    assert guess_occlusion([], usual).likeliest == []
    assert guess_occlusion(shares, levels("Free", "Behind a leaf")) is None
    assert guess_occlusion(shares, levels("95% seen", "70% seen", "Less")) is None
