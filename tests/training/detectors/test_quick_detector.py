import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from punnet.core.boxes import as_boxes
from punnet.core.errors import PunnetError
from punnet.core.images import encode_jpeg
from punnet.core.labelled import LabelledFruit, LabelledPhoto
from punnet.core.progress import quietly
from punnet.models.features import backbone as features_backbone
from punnet.models.quick_head import vote
from punnet.platform.demo.greenhouse import generate_scene
from punnet.platform.workspace.presets import preset_settings
from punnet.scoring.runtime import openvino_runtime, read_card
from punnet.training.detectors.cells import assign
from punnet.training.detectors.quick import train as quick_detector
from punnet.training.detectors.quick import views as quick_views
from punnet.training.detectors.quick.loss import SIDE, window
from punnet.training.detectors.quick.train import input_size, train_quick_detector
from punnet.training.detectors.quick.views import AUGMENTATIONS, ViewCache
from punnet.training.evaluation.models import evaluate_model


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def backbone():
    return features_backbone.FrozenBackbone(threads=1)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder, photos = tmp_path_factory.mktemp("scenes"), []
    for seed in range(10):
        scene, path = generate_scene(seed, 320, 200), folder / f"{seed}.jpg"
        path.write_bytes(encode_jpeg(scene.pixels))
        photos.append(LabelledPhoto(path, path.name, 320, 200, scene.fruit, True, hash=f"h{seed}"))
    return photos


def test_it_finds_fruit_in_new_photos(photos, cache, tmp_path, monkeypatch):
    monkeypatch.setattr(quick_views, "AUGMENTATIONS", AUGMENTATIONS[:2])
    monkeypatch.setattr(quick_detector, "_steps", lambda _: 300)
    (tmp_path / "bad.jpg").write_bytes(b"not a photo")
    damaged = replace(photos[0], path=tmp_path / "bad.jpg", name="bad.jpg", hash="")
    unfinished = replace(photos[9], fruit=(), complete=False)
    folder = tmp_path / "model"
    given = [*photos[:6], damaged, unfinished]
    train_quick_detector(given, folder, cache=cache, seconds=600, seed=0)

    card = read_card(folder)
    assert card.recipe == {"photos": 6, "views": 12, "steps": 300}
    assert len(card.notes) == 1 and "bad.jpg" in card.notes[0]
    report = evaluate_model(folder, photos[6:], preset_settings("tomato"))
    assert report["figures"]["ap50"]["value"] > 0.6
    assert report["figures"]["recall"]["value"] > 0.6
    sliver = openvino_runtime()(folder, None)(np.zeros((1, 32, 448, 3), np.uint8))
    assert sliver.shape[::2] == (1, 5) and np.isfinite(sliver).all()


def test_it_says_why_it_cannot_start(photos, tmp_path, monkeypatch):
    monkeypatch.setattr(features_backbone, "WEIGHTS", str(tmp_path))
    for given, message in ([replace(photos[0], fruit=())], "No complete"), (photos, "downloaded"):
        with pytest.raises(PunnetError, match=message):
            train_quick_detector(given, tmp_path / "model", cache=tmp_path, seconds=60, seed=0)


def test_views_outlive_label_edits_and_carry_their_boxes(photos, backbone, tmp_path):
    views = ViewCache(backbone, tmp_path, 112)
    assert len(views.gather(photos[:2], 0, quietly).views) == 1
    views.gather(photos[:1], math.inf, quietly)
    edited = replace(photos[0], path=tmp_path / "gone", fruit=(LabelledFruit((0, 0, 80, 40)),))
    found = views.gather([edited], 0, quietly).views
    assert len(found) == len(AUGMENTATIONS)
    assert (found[0].features.shape[:2], found[0].xyxy.tolist()) == ((5, 8), [[0, 0, 2, 1]])
    assert (found[4].features.shape[:2], found[4].xyxy.tolist()) == ((8, 5), [[0, 6, 1, 8]])


def test_the_cache_is_bounded(photos, backbone, tmp_path):
    ViewCache(backbone, tmp_path, 112, max_bytes=200_000).gather(photos[:2], math.inf, quietly)
    assert 100_000 < sum(file.stat().st_size for file in tmp_path.rglob("*.npy")) <= 200_000


@pytest.mark.parametrize("seed", range(8))
def test_a_window_moves_boxes_with_features(seed):
    components = torch.zeros(1, 12, 14)
    components[0, 3:6, 5:10] = 1
    part, (box,) = window(components, as_boxes([5, 3, 10, 6]), np.random.default_rng(seed))
    rows, columns = np.nonzero(part[0].numpy() > 0.4)
    assert [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1] == pytest.approx(
        box, abs=0.75
    )


def test_even_a_speck_gets_a_patch():
    boxes = as_boxes([(0.9, 0.9, 1.2, 1.2), (6, 6, 14, 14)])
    _, wanted, say, share = assign(boxes, SIDE)
    assert (wanted[SIDE + 1].tolist(), say[SIDE + 1]) == (boxes[0].tolist(), 1)
    assert share.sum() == pytest.approx(2)
    assert say[-1] == 0


def test_boxes_of_one_fruit_become_one():
    xyxy = torch.tensor([[0.0, 0, 10, 10], [0, 0, 10, 16], [50, 50, 60, 60]])
    found = vote(xyxy, torch.tensor([0.8, 0.4, 0.3]))
    # The second has a say of 0.4 × 10/16 = 0.25 against the first's 0.8.
    wanted = [[0, 0, 10, 10 + 6 * 0.25 / 1.05, 0.8], [50, 50, 60, 60, 0.3]]
    assert found[found[:, 4] > 0].numpy() == pytest.approx(np.array(wanted), abs=1e-3)


@pytest.mark.parametrize(("side", "size"), [(100, 448), (60, 672), (45, 896), (5, 896)])
def test_small_fruit_get_a_larger_input(photos, side, size):
    photo = replace(photos[0], width=1000, fruit=(LabelledFruit((0, 0, side, 1)),))
    assert input_size([photo]) == size
