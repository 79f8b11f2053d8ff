"""Training pictures must keep their labels true through every change made to them."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from punnet.core.errors import PunnetError
from punnet.core.labelled import LabelledFruit, LabelledPhoto
from punnet.core.masks import Bitmap
from punnet.training.loop.working_set import WorkingSet
from punnet.training.samples.grader_crops import load_patches, pose
from punnet.training.samples.lighting import relight
from punnet.training.samples.mosaics import Picture, load_picture, mosaic, window
from punnet.training.samples.occluders import hide

RED, BLUE = (255, 0, 0), (0, 0, 255)
generators = st.integers(0, 10_000).map(np.random.default_rng)


def disc_photo(path, colour, centre=(700, 400)):
    pixels = cv2.circle(np.zeros((1200, 1600, 3), np.uint8), centre, 200, colour, -1)
    Image.fromarray(pixels).save(path, quality=95)
    mask = Bitmap.from_array(pixels.any(axis=2))
    fruit = LabelledFruit(mask.xyxy, {"occlusion": "0"}, mask), LabelledFruit((0, 0, 9, 9))
    return LabelledPhoto(path, path.name, 1600, 1200, fruit)


def patch_of(photo):
    [patch] = load_patches(photo, "occlusion", ("0", "1", "2"), 96)  # the ungraded one is left out
    return patch


def red_box(pixels):
    x, y, width, height = cv2.boundingRect(np.uint8(pixels[..., 0] > 160))
    return [x, y, x + width, y + height]


@pytest.fixture(scope="module")
def red(tmp_path_factory):
    return disc_photo(tmp_path_factory.mktemp("discs") / "red.jpg", RED)


@pytest.fixture(scope="module")
def blue(red):
    return disc_photo(red.path.with_name("blue.jpg"), BLUE)


@given(generators)
def test_a_window_box_holds_its_fruit(red, random):
    scene = load_picture(red, 160)
    seen = window(
        Picture(scene.pixels, scene.xyxy[:1], scene.classes[:1], np.ones(1)), 300, 220, random
    )
    np.testing.assert_allclose(seen.xyxy, [red_box(seen.pixels)], atol=2)


def test_mosaics_show_the_grey_strip_of_scoring_with_no_box_on_it():
    lit = Picture(
        np.full((200, 200, 3), 250, np.uint8),
        np.array([[x, y, x + 20.0, y + 20] for x in range(0, 200, 20) for y in range(0, 200, 20)]),
        np.zeros(100, np.intp),
        np.ones(100),
    )
    random = np.random.default_rng(0)
    scenes = WorkingSet([None], lambda _: [lit], random)
    pictures = [mosaic(scenes, 96, random, pieces=2) for _ in range(40)]
    padded = [picture for picture in pictures if (picture.pixels[-1] == 114).all()]
    assert padded
    for picture in padded:
        rows = (picture.pixels != 114).any(axis=(1, 2)).sum()
        assert (picture.xyxy[:, 3] <= rows).all()


@given(generators)
def test_a_posed_box_and_outline_follow_the_fruit(red, random):
    posed = pose(patch_of(red), random)
    np.testing.assert_allclose(posed.xyxy, red_box(posed.pixels), atol=2)
    assert (posed.cropped_outline(64) == (posed.crop(64)[..., 0] > 127)).mean() > 0.97


def test_a_fruit_cut_by_the_photo_stays_cut(tmp_path):
    patch = patch_of(disc_photo(tmp_path / "edge.jpg", RED, centre=(60, 400)))
    for seed in range(10):
        pixels = pose(patch, np.random.default_rng(seed)).pixels
        assert (
            max(side[:, 0].max() for side in (*pixels[[0, -1]], *pixels.swapaxes(0, 1)[[0, -1]]))
            > 200
        )


@given(generators, st.integers(0, 2))
def test_a_pasted_grade_matches_the_pixels_hidden(red, blue, random, grade):
    clear = patch_of(red)
    hidden = hide(clear, patch_of(blue), grade, (0.05, 0.30), random)
    share = 1 - (hidden.pixels[..., 0] > 127).sum() / (clear.pixels[..., 0] > 127).sum()
    low, high = [(0, 0.05), (0.05, 0.30), (0.30, 1)][hidden.grade]
    assert low - 0.01 <= share <= high + 0.01


@given(generators)
def test_relighting_can_keep_hue(random):
    pixels = np.array([[[150, 90, 40], [70, 140, 50]]], np.uint8)
    before, after = (
        cv2.cvtColor(each, cv2.COLOR_RGB2HSV)[..., 0].astype(int)
        for each in (pixels, relight(pixels, random, keep_hue=True))
    )
    assert abs(before - after).max() <= 1


def test_a_full_working_set_rotates_through_every_photo(red):
    scene, loaded = load_picture(red, 32), []
    photos = [LabelledPhoto(red.path, str(number), 4000, 3000) for number in range(10)]

    def load(photo):
        loaded.append(photo.name)
        return [scene]

    held = WorkingSet(photos, load, np.random.default_rng(0), max_bytes=3 * scene.pixels.nbytes)
    for _ in range(19):
        held.refresh()
        assert len(held.samples) <= 3
    assert sorted(loaded) == sorted("0123456789" * 2)


def test_a_working_set_with_nothing_readable_says_so(tmp_path):
    gone = LabelledPhoto(tmp_path / "gone.jpg", "gone.jpg", 10, 10)
    with pytest.raises(PunnetError, match=r"gone\.jpg"):
        WorkingSet([gone], lambda photo: [load_picture(photo, 32)], np.random.default_rng(0))
