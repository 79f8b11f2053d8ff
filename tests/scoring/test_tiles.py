import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from punnet.core.schema import RIPENESS
from punnet.core.scored import attributes_graded, write_card
from punnet.core.settings import Detection
from punnet.scoring.detection import Detector
from punnet.scoring.photo import OpenPhoto
from punnet.scoring.runtime import read_card
from punnet.scoring.scorer import Scorer
from punnet.scoring.tiles import OVERLAP, tiles_of
from tests.exact_models import colour_grader, fixed_detector
from tests.scoring.test_scorer import RED, painted


def test_tiles_overlap_evenly_and_end_at_the_edge():
    assert [tile.window for tile in tiles_of(1500, 500, 640)] == [
        (0, 0, 640, 500),
        (430, 0, 1070, 500),
        (860, 0, 1500, 500),
    ]


@given(st.integers(200, 3000), st.integers(200, 3000), st.tuples(*[st.floats(0, 1)] * 3))
def test_a_small_fruit_is_whole_in_a_tile_that_answers_for_it(width, height, where):
    side = 2 + where[2] * (OVERLAP * 640 - 5)
    x, y = where[0] * (width - side), where[1] * (height - side)
    box = np.array([[x, y, x + side, y + side]])
    windows = [tile.window for tile in tiles_of(width, height, 640) if tile.answers_for(box)[0]]
    assert windows
    assert all(((box - window) * (1, 1, -1, -1) >= -1e-6).all() for window in windows)


def red_patches(batch):
    """A detector in all but name: boxes each red patch, unless it is under 8 pixels wide."""
    from scipy import ndimage

    patches = ndimage.find_objects(ndimage.label(batch[0, ..., 0] > 127)[0])
    rows = [(x.start, y.start, x.stop, y.stop, 0.9) for y, x in patches if x.stop - x.start >= 8]
    return np.float32(rows).reshape(1, -1, 5)


@pytest.mark.parametrize(("tile", "setting"), [(256, None), (None, 256), (256, 0), (None, None)])
def test_fruit_on_seams_and_large_fruit_are_each_found_once(tmp_path, tile, setting):
    small = [(x, y, x + 12, y + 12) for x in range(0, 989, 19) for y in range(0, 400, 23)]
    large = (300, 450, 600, 700)
    painted((1024, 768), [(box, RED) for box in (*small, large)]).save(tmp_path / "a.png")
    card = read_card(fixed_detector(tmp_path / "model", [[0] * 5], input_size=256))
    card.tile = tile

    def seen_by(batch):
        return red_patches(np.where(batch == 114, 0, batch))

    rows = Detector(seen_by, card, Detection(tile=setting))(OpenPhoto(tmp_path / "a.png"))

    tiled = tile if setting is None else setting
    expected = sorted([*small, large] if tiled else [large])
    np.testing.assert_allclose(sorted(rows[:, :4].tolist()), expected, atol=2)


def test_a_detector_with_levels_gives_ripeness_in_the_graders_place(tmp_path):
    levels = ("unripe", "half", "ripe")
    detector = fixed_detector(tmp_path / "detector", [[0, 0, 32, 32, 0.9, 0.1, 0.2, 0.7]])
    write_card(read_card(detector).model_copy(update={"levels": levels}), detector)
    grader = colour_grader(tmp_path / "grader", RIPENESS, levels)
    painted((64, 64), [((0, 0, 64, 64), RED)]).save(tmp_path / "a.png")
    scorer = Scorer({"detector": detector, RIPENESS: grader}, Detection())

    [scored] = scorer.score([tmp_path / "a.png"])

    assert scored.odds() == [{RIPENESS: {"unripe": 0.1, "half": 0.2, "ripe": 0.7}}]
    assert scorer.grade(tmp_path / "a.png", scored.xyxy)[RIPENESS].likeliest == ["unripe"]
    assert attributes_graded({"detector": read_card(detector)}) == {RIPENESS}
