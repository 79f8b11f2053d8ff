import numpy as np
import pytest

from punnet.core.settings import Detection
from punnet.scoring.detection import side_seen
from punnet.scoring.scorer import Scorer
from punnet.scoring.zoom import FolderZooms, sample_of
from tests.exact_models import fixed_detector
from tests.scoring.test_scorer import RED, painted
from tests.scoring.test_tiles import red_patches


class Watched:
    """A detector of 256 px that is surest of patches 48 px wide, and counts its passes."""

    def __init__(self, folder, **detection):
        self.passes = []
        model = {"detector": fixed_detector(folder / "model", [[0] * 5], input_size=256)}
        self.scorer = Scorer(model, Detection(**detection), runtime=lambda *_: self.network)

    def network(self, batch):
        self.passes.append(batch.shape)
        rows = red_patches(np.where(batch == 114, 0, batch))
        rows[..., 4] = 1 - 0.3 * abs(np.log2((rows[..., 2] - rows[..., 0]) / 48))
        return rows


def photos(folder, side, count=1, size=1024):
    folder.mkdir()
    for index in range(count):
        box = 64 + 8 * index, 64, 64 + 8 * index + side, 64 + side
        painted((size, size), [(box, RED)]).save(folder / f"{index}.jpg", quality=95)
    return sorted(folder.iterdir())


@pytest.mark.parametrize(
    ("side", "size", "settings", "zoom"),
    [
        (192, 1024, {}, 1),
        (96, 1024, {}, 2),
        (48, 1024, {}, 4),
        (48, 1024, {"confidence": 0.01}, 4),
        (12, 1024, {}, 8),  # Nothing is found at 1 or 2.
        (8, 384, {}, 3),  # twice the photo's own pixels
        (768, 1024, {}, 0.25),
        (48, 1024, {"tile": 0}, 1),
        (48, 1024, {"zoom": 2}, 2),
    ],
)
def test_the_zoom_brings_fruit_to_the_size_that_the_detector_knows(
    tmp_path, side, size, settings, zoom
):
    scorer = Watched(tmp_path, **settings).scorer
    [path] = photos(tmp_path / "row", side, size=size)
    scored = scorer.score_alone(path)
    assert scorer.find_zoom([path]) == scorer.find_zoom([path.read_bytes()]) == scored.zoom == zoom
    np.testing.assert_allclose(scored.xyxy, [(64, 64, 64 + side, 64 + side)], atol=8)


def test_each_folder_has_its_zoom_and_the_usual_one_costs_no_pass(tmp_path):
    watched, zooms = Watched(tmp_path), FolderZooms()
    near, far = photos(tmp_path / "near", 192, 8), photos(tmp_path / "far", 96, 8)
    (tmp_path / "near/4.jpg").write_bytes(b"no picture")

    def score(paths):
        watched.passes.clear()
        scorer, placed = watched.scorer, [(path.parent, path) for path in paths]
        return list(zooms.score(placed, scorer.score, scorer.zoom_search))

    assert (len(score(near)), len(watched.passes)) == (8, 7)
    found = score([*near[:4], *far[:7], *near[5:]])
    assert [(one.path, one.zoom) for one in found] == [
        *((path, 1) for path in near[:4]),
        *((path, 2) for path in far[:7]),
        *((path, 1) for path in near[5:]),
    ]
    # A later photo is not searched: nine tiles, and one look at the whole.
    assert ([one.zoom for one in score(far[7:])], len(watched.passes)) == ([2], 10)


def test_samples_are_spread_and_tiled_detectors_zoom_from_their_tile():
    assert sample_of(range(60)) == [5, 15, 25, 35, 45, 55]
    assert (sample_of("ab"), sample_of([])) == (["a", "b"], [])
    sides = [side_seen(4000, 640, 1280, zoom) for zoom in (0.25, 0.5, 1, 2, 4)]
    assert sides == [500, 1000, 2000, 4000, 4096]
