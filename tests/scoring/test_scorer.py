import hashlib
import itertools
import subprocess
import sys

import numpy as np
import pytest
from PIL import ExifTags, Image

from punnet.core.errors import BadPhoto, Problem, PunnetError
from punnet.core.scored import write_card
from punnet.core.settings import Detection
from punnet.scoring.runtime import read_card, usable_cores
from punnet.scoring.scorer import Scorer
from tests.exact_models import (
    cell_detector,
    colour_grader,
    contrast_grader,
    fixed_detector,
    with_shortcuts,
)

RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)
COLOURS = ("red", "green", "blue")


def painted(size, patches=()):
    image = Image.new("RGB", size)
    for box, colour in patches:
        image.paste(colour, box)
    return image


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    return {
        "detector": cell_detector(root / "detector"),
        "colour": colour_grader(root / "colour", "colour", COLOURS),
        "backwards": colour_grader(root / "backwards", "backwards", COLOURS, (2, 1, 0), 48),
    }


@pytest.fixture(scope="module")
def scorer(folders):
    return Scorer(folders, Detection())


@pytest.mark.parametrize(
    ("size", "box"),
    [
        ((128, 128), (32, 64, 64, 96)),
        ((64, 40), (48, 0, 64, 16)),
        ((4096, 3000), (3072, 1024, 4096, 2048)),
        ((600, 1024), (256, 768, 512, 1024)),
    ],
)
def test_boxes_come_back_in_the_full_frame(scorer, tmp_path, size, box):
    path = tmp_path / "photo.jpg"
    painted(size, [(box, RED)]).save(path)
    (scored,) = scorer.score([path])
    assert (scored.frame.width, scored.frame.height) == size
    assert scored.xyxy == pytest.approx(np.array([box]), abs=max(size) / 400)
    assert scored.hash == hashlib.sha256(path.read_bytes()).hexdigest()
    assert scored.grades["colour"].likeliest == ["red"]
    assert scored.grades["backwards"].likeliest == ["blue"]


def test_a_turned_photo_is_scored_upright(scorer, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    upright = painted((64, 128), [((0, 96, 32, 128), RED)])
    upright.rotate(90, expand=True).save(tmp_path / "turned.jpg", exif=exif)
    (scored,) = scorer.score([tmp_path / "turned.jpg"])
    assert scored.xyxy.tolist() == [[0, 96, 32, 128]]


def test_weak_repeated_and_outlying_candidates_go(tmp_path):
    candidates = [
        (0, 0, 20, 20, 0.5),  # IoU 0.9 with the next
        (0, 0, 20, 18, 0.75),
        (10, 0, 30, 20, 0.25),  # exactly at the threshold
        (50, 10, 80, 40, 0.375),  # over the right and lower edges
        (0, 24, 8, 32, 0.875),  # in the padding
        (32, 0, 40, 8, 0.125),
    ]
    scorer = Scorer({"detector": fixed_detector(tmp_path / "model", candidates)}, Detection())
    painted((128, 48)).save(tmp_path / "photo.png")
    (scored,) = scorer.score([tmp_path / "photo.png"])
    assert scored.xyxy.tolist() == [[0, 0, 40, 36], [100, 20, 128, 48], [20, 0, 60, 40]]
    assert scored.confidence.tolist() == [0.75, 0.375, 0.25]


def test_bad_files_keep_their_place_in_the_stream(scorer, tmp_path):
    names = ("empty.jpg", "gone.jpg", "text.jpg", "cut.jpg", "folder.jpg", "fruit.png")
    paths = [tmp_path / name for name in names]
    painted((128, 128)).save(paths[0])
    paths[2].write_text("no picture")
    paths[3].write_bytes(paths[0].read_bytes()[:-100])
    paths[4].mkdir()
    painted((128, 128), [((0, 0, 32, 32), RED)]).save(paths[5])
    empty, *bad, fruit = scorer.score(paths)
    assert [problem.source for problem in bad] == [str(path) for path in paths[1:5]]
    assert all(isinstance(problem, Problem) and problem.cause for problem in bad)
    assert empty.xyxy.shape == (0, 4)
    assert empty.grades["colour"].probabilities.shape == (0, 3)
    assert len(fruit.xyxy) == 1
    with pytest.raises(BadPhoto):
        scorer.grade(paths[1], [(0, 0, 9, 9)])


def test_an_endless_stream_is_read_in_order_and_only_a_little_ahead(scorer, tmp_path):
    for column in range(4):
        box = (32 * column, 0, 32 * column + 32, 32)
        painted((128, 32), [(box, RED)]).save(tmp_path / f"{column}.png")
    counter = itertools.count()
    results = scorer.score(tmp_path / f"{number % 4}.png" for number in counter)
    assert [s.xyxy[0, 0] for s in itertools.islice(results, 40)] == [0, 32, 64, 96] * 10
    results.close()
    assert next(counter) <= 40 + 4 * usable_cores()


def test_many_given_boxes_are_graded_in_order_without_a_detector(folders, tmp_path):
    boxes = [(20 * n, 0, 20 * n + 20, 20) for n in range(70)]
    colours = itertools.cycle((RED, GREEN, BLUE))
    painted((1400, 20), zip(boxes, colours, strict=False)).save(tmp_path / "row.png")
    scorer = Scorer({"colour": folders["colour"]}, Detection())
    grades = scorer.grade(tmp_path / "row.png", boxes)
    assert grades["colour"].likeliest == [COLOURS[n % 3] for n in range(70)]
    assert next(scorer.score([tmp_path / "row.png"])).xyxy.tolist() == [[0, 0, 1400, 20]]


def test_a_small_detector_spares_the_grader_sure_fruit_and_has_photos_decoded_once(tmp_path):
    pixels = np.full((2400, 3200), 128, np.uint8)
    pixels[800:848, 800:848] = np.arange(48) % 2 * 255  # plain grey at half size
    Image.fromarray(pixels).save(tmp_path / "large.jpg", quality=95)
    rows = [[16.25, 16.25, 16.75, 16.75, 0.9, 0.95, 0.05], [0, 0, 8, 8, 0.8, 0.09, 0.91]]
    rows.append([32, 0, 40, 8, 0.7, 0.11, 0.89])
    small = fixed_detector(tmp_path / "small", rows)
    with_shortcuts(small, skin=(("flat", "striped"), "striped"))
    folders = {"detector": small, "skin": contrast_grader(tmp_path / "skin", "skin")}

    def scored():
        return Scorer(folders, Detection()).score_one(tmp_path / "large.jpg")

    assert scored().grades["skin"].likeliest == ["striped", "striped", "flat"]
    assert scored().odds()[1] == {"skin": {"flat": 0, "striped": 1}}
    write_card(read_card(small).model_copy(update={"detail": 2}), small)
    assert (scored().grades["skin"].likeliest[0], scored().preview.shape) == ("flat", (600, 800, 3))


def test_small_fruit_keep_their_finest_detail(tmp_path):
    pixels = np.full((2400, 3200), 128, np.uint8)
    pixels[800:848, 800:848] = np.arange(48) % 2 * 255  # plain grey at half size
    Image.fromarray(pixels).save(tmp_path / "large.jpg", quality=95)
    scorer = Scorer({"skin": contrast_grader(tmp_path / "model", "skin")}, Detection())
    boxes = [(0, 0, 700, 700)] * 40 + [(811, 811, 837, 837)]
    grades = scorer.grade(tmp_path / "large.jpg", boxes)
    assert grades["skin"].likeliest == ["flat"] * 40 + ["striped"]


def test_a_cache_shared_by_two_models_gives_each_its_own_answer(tmp_path):
    painted((64, 64)).save(tmp_path / "photo.png")
    models = {x: fixed_detector(tmp_path / str(x), [(x, 0, 32, 32, 0.5)]) for x in (4, 8)}
    for x in (4, 8, 4):
        scorer = Scorer({"detector": models[x]}, Detection(), tmp_path / "cache")
        assert next(scorer.score([tmp_path / "photo.png"])).xyxy[0, 0] == x
    assert len(list((tmp_path / "cache").glob("*.blob"))) == 2


@pytest.mark.parametrize("file", ["model.json", "model.xml"])
def test_a_damaged_model_is_named(tmp_path, file):
    folder = cell_detector(tmp_path / "model")
    (folder / file).write_text("<")
    with pytest.raises(PunnetError, match=f"{file} is missing or damaged"):
        Scorer({"detector": folder}, Detection())


def test_importing_the_scorer_loads_no_torch_and_leaves_telemetry_off():
    check = (
        "import sys, punnet.scoring.scorer, openvino_telemetry as t;"
        "assert 'torch' not in sys.modules and t.Telemetry.opted_out_by_env()"
    )
    subprocess.run([sys.executable, "-c", check], check=True, env={"CI": "true"})
