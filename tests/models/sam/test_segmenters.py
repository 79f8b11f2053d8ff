"""The real SAM 2.1 tiny, which is downloaded, and the original SAM's code on random weights."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageDraw

from benchmarks.data import tomato
from benchmarks.sam import box_prompt_ious
from punnet.core.boxes import iou
from punnet.core.crops import resize
from punnet.core.errors import PunnetError
from punnet.core.images import Frame, decode
from punnet.core.settings import Sam
from punnet.models.sam import PhotoSegmenter, load_close_ups, load_segmenter
from punnet.models.sam.sam2_openvino import IMAGE_GRAPH, OpenVinoSam2, converted_sam2
from punnet.models.sam.segmenter import BOTTOM_RIGHT, FRUIT, INPUT_SIZE, TOP_LEFT, Prompt
from punnet.models.weights import fetch, user_cache
from punnet.scoring.engine import Network

LARGE = Frame(4000, 3000)
BALL, BERRIES = (500, 600, 1100, 1200), [(3500, 2500, 3536, 2536), (3600, 2560, 3640, 2600)]


class Watched:
    """A segmenter whose embeddings are counted and can be held up."""

    def __init__(self, segmenter):
        self.segmenter, self.predict, self.embeddings = segmenter, segmenter.predict, 0
        self.started, self.go_on = threading.Event(), threading.Event()
        self.go_on.set()

    def embed(self, pixels):
        self.embeddings += 1
        self.started.set()
        self.go_on.wait()
        return self.segmenter.embed(pixels)


@pytest.fixture(scope="module")
def sam():
    return OpenVinoSam2(Sam().model)


@pytest.fixture(scope="module")
def large_photo(tmp_path_factory):
    image = Image.new("RGB", (LARGE.width, LARGE.height), (40, 90, 40))
    for box in BALL, *BERRIES:
        ImageDraw.Draw(image).ellipse(box, (220, 40, 30))
    path = tmp_path_factory.mktemp("photo") / "large.jpg"
    image.save(path, quality=92)
    return path


def test_boxes_and_clicks_give_the_fruit_that_people_outlined(sam, real_data):
    photo = max(tomato().split("val"), key=lambda photo: len(photo.fruit))
    segmenter = PhotoSegmenter(sam)
    assert np.mean(box_prompt_ious(segmenter, [photo])) > 0.85
    clear = [fruit.xyxy for fruit in photo.fruit if fruit.grades.get("occlusion") == "0"]
    clicks = [((x1 + x2) / 2, (y1 + y2) / 2, True) for x1, y1, x2, y2 in clear]
    masks = [segmenter.segment(photo.path, photo.hash, Frame(640, 640), [c]) for c in clicks]
    assert iou([mask.xyxy for mask in masks], clear).diagonal().min() > 0.8


def test_close_ups_follow_peoples_outlines_and_take_any_box(real_data, large_photo):
    close_ups = load_close_ups(Sam().model, "cpu")
    photo = max(tomato().split("val"), key=lambda photo: len(photo.fruit))
    assert np.mean(box_prompt_ious(close_ups, [photo])) > 0.85
    odd = [(0, 0, 4000, 1), (3999.5, 2999.5, 4100, 3100), (5000, 0, 5100, 90)]
    boxes = [BALL, *BERRIES, BALL, *odd]
    masks = close_ups.segment_boxes(large_photo, "large", LARGE, boxes)
    for mask, box in zip(masks[:4], boxes, strict=False):
        assert mask.array().sum() == pytest.approx(np.pi / 4 * (box[2] - box[0]) ** 2, rel=0.1)
    assert (len(masks), masks[-1]) == (7, None)


def test_small_neighbours_share_one_closer_embedding(sam, large_photo):
    watched = Watched(sam)
    segmenter, photo = PhotoSegmenter(watched), (large_photo, "large", LARGE)
    assert segmenter.segment(*photo, [(800, 900, True)]).xyxy == pytest.approx(BALL, abs=12)
    assert watched.embeddings == 1
    first, outside, second = segmenter.segment_boxes(
        *photo, [BERRIES[0], (5000, 0, 5100, 90), BERRIES[1]]
    )
    assert (first.xyxy, second.xyxy) == tuple(pytest.approx(box, abs=2) for box in BERRIES)
    assert outside is None
    clicks = [(3518, 2518, True), (800, 900, False)]
    assert segmenter.segment(*photo, clicks).xyxy == pytest.approx(BERRIES[0], abs=3)
    assert watched.embeddings == 2

    half = (500, 600, 800, 1200)
    assert segmenter.segment(*photo, [], half).xyxy[2] <= 800
    assert segmenter.segment(*photo, [(1000, 900, True)], half).xyxy == pytest.approx(BALL, abs=20)
    assert segmenter.segment(*photo, [(800, 900, False), (-5, 9, True)]) is None


def test_a_prompt_does_not_wait_for_another_photos_embedding(sam, large_photo):
    watched = Watched(sam)
    segmenter = PhotoSegmenter(watched, capacity=1)
    segmenter.prepare(large_photo, "first", LARGE)
    watched.started.clear()
    watched.go_on.clear()
    with ThreadPoolExecutor() as pool:
        try:
            twice = [pool.submit(segmenter.prepare, large_photo, "next", LARGE) for _ in range(2)]
            assert watched.started.wait(60)
            assert pool.submit(segmenter.segment, large_photo, "first", LARGE, [], BALL).result(60)
        finally:
            watched.go_on.set()
    assert [job.result() for job in twice] == [None, None]
    assert watched.embeddings == 2
    assert segmenter.is_ready("next", LARGE)
    assert not segmenter.is_ready("first", LARGE)


def test_once_converted_it_loads_without_torch(sam):
    script = (
        "import sys, punnet.models.sam.sam2_openvino as sam;"
        "sam.OpenVinoSam2(sys.argv[1]);"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, Sam().model], check=True)


def test_the_gpu_code_and_the_converted_model_agree(sam, large_photo):
    from punnet.models.sam.sam2_torch import TorchSam2

    pixels = decode(large_photo, 1000)
    xy = np.float32([(800, 900), BALL[:2], BALL[2:]]) / np.float32([4000, 3000])
    prompt = Prompt(xy, np.int64([FRUIT, TOP_LEFT, BOTTOM_RIGHT]))
    on_torch = TorchSam2(fetch(Sam().model), "cpu")
    right, given = on_torch.embed(pixels), sam.embed(pixels)
    # Plain balls would forgive poor features, so compare those too, without bf16's rounding.
    exact = Network(converted_sam2(Sam().model) / IMAGE_GRAPH, threads=0, exact=True)
    features = exact.run(resize(pixels, INPUT_SIZE, INPUT_SIZE)[None])
    for own, wanted in zip(features, right, strict=True):
        assert np.linalg.norm(own - wanted.numpy()) < 0.02 * wanted.norm()
    eager, converted = on_torch.predict(right, prompt), sam.predict(given, prompt)
    assert eager.quality == pytest.approx(converted.quality, abs=0.03)
    one, other = eager.logits > 0, converted.logits > 0
    assert (one & other).sum() / (one | other).sum() > 0.98


def test_an_original_checkpoint_answers_as_its_own_predictor_does(tmp_path):
    import torch
    from segment_anything import SamPredictor, sam_model_registry

    torch.manual_seed(0)
    theirs = sam_model_registry["vit_b"]()
    torch.save(theirs.state_dict(), tmp_path / "any name.pth")
    ours = load_segmenter(str(tmp_path / "any name.pth"))
    assert load_close_ups(str(tmp_path / "any name.pth")) is None
    (tmp_path / "any name.pth").unlink()
    for model in theirs, ours._sam:  # The blocks take 4 GB and most of a minute, and aren't ours.
        del model.image_encoder.blocks[:]
    pixels = np.random.default_rng(0).integers(0, 256, (512, 1024, 3), np.uint8)
    predictor = SamPredictor(theirs)
    predictor.set_image(pixels)
    embedding = ours.embed(pixels)
    point, box = np.array([[300, 200]]), np.array([100, 50, 700, 400])
    for xy, kinds, their_prompt in (
        (point, [FRUIT], (point, np.ones(1), None)),
        (box, [TOP_LEFT, BOTTOM_RIGHT], (None, None, box)),
        (np.append(point, box), [FRUIT, TOP_LEFT, BOTTOM_RIGHT], (point, np.ones(1), box)),
    ):
        shares = np.float32((xy.reshape(-1, 2) + 0.5) / (1024, 512))
        answer = ours.predict(embedding, Prompt(shares, np.int64(kinds)))
        _, quality, logits = predictor.predict(*their_prompt)
        np.testing.assert_allclose(answer.logits[1:], logits[:, :128], atol=1e-3)
        np.testing.assert_allclose(answer.quality[1:], quality, atol=1e-3)


@pytest.mark.parametrize("name", ["absent.pth", "empty folder", "notes.pth"])
def test_without_weights_it_says_how_to_get_them(tmp_path, name):
    (tmp_path / "empty folder").mkdir()
    (tmp_path / "notes.pth").write_text("no weights")
    with pytest.raises(PunnetError, match="Set `model` under"):
        load_segmenter(str(tmp_path / name))
    assert not list(user_cache().glob("converted/empty*"))
