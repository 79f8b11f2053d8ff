"""What every detector owes the loop. Two steps on generated scenes: nothing here is accuracy."""

import json
from contextlib import suppress
from dataclasses import replace
from textwrap import dedent
from time import monotonic

import numpy as np
import pytest
import torch
from onnxruntime import InferenceSession
from typer.testing import CliRunner

from punnet.cli.main import app
from punnet.core.errors import PunnetError
from punnet.core.images import content_hash, decode, encode_jpeg
from punnet.core.labelled import Dataset, LabelledPhoto
from punnet.core.progress import quietly
from punnet.core.scored import write_card
from punnet.core.settings.training import Recipe
from punnet.models.deim.dfine import random_dfine
from punnet.models.detectors import load_detector
from punnet.models.onnx_export import export_onnx
from punnet.models.torch_runtime import torch_runtime
from punnet.platform.demo.greenhouse import generate_scene
from punnet.platform.modelling.retraining import DETECTORS
from punnet.platform.workspace.presets import preset_settings
from punnet.scoring.detection import detector_input
from punnet.scoring.runtime import openvino_runtime, read_card
from punnet.scoring.scorer import Scorer
from punnet.training.detectors import yolo as detector
from punnet.training.detectors.deim import train as deim
from punnet.training.detectors.deim.ablation import measure_detector
from punnet.training.detectors.deim.plan import _levels, _start
from punnet.training.detectors.plan import plan_detector
from punnet.training.detectors.quick import train as quick_detector
from punnet.training.loop import fit
from punnet.training.loop.fit import TrainingRun
from tests.projects import scene_project

SETTINGS = preset_settings("tomato")
SMALL = {"detector_size": 128, "detector_backbone": "mobilenetv4_conv_small", "pretrained": False}
EVERYTHING = SETTINGS.detection.model_copy(update={"confidence": 0})
DEIM = "deim-cmfnet"


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    """The first photo's fruit have no grades."""
    folder, photos = tmp_path_factory.mktemp("scenes"), []
    for seed in range(10):
        scene, path = generate_scene(seed, 128, 96), folder / f"{seed}.jpg"
        path.write_bytes(encode_jpeg(scene.pixels))
        fruit = tuple(one if seed else replace(one, grades={}) for one in scene.fruit)
        known = content_hash(path.read_bytes())
        photos.append(LabelledPhoto(path, path.name, 128, 96, fruit, True, "train", "", known))
    return Dataset(SETTINGS.attributes, tuple(photos))


@pytest.fixture(scope="module")
def trained(scenes, tmp_path_factory):
    """Gives the folder of a kind of detector, trained when it is first asked for."""
    work = tmp_path_factory.mktemp("detectors")

    def folder_of(kind):
        if not (work / kind).exists():
            (work / kind).mkdir()
            dataset = replace(scenes, photos=scenes.photos[:2]) if kind == "quick" else scenes
            plan = plan_detector(dataset, Recipe(detector=kind, **SMALL), None, work)
            run = TrainingRun(
                "detector", work / kind, work / f"{kind}.pt", monotonic() + 600, 0, quietly
            )
            write_card(plan.train(run), work / kind)
        return work / kind

    with pytest.MonkeyPatch.context() as patch:
        for module, name in (
            (detector, "steps_for"),
            (deim, "steps_for"),
            (quick_detector, "_steps"),
        ):
            patch.setattr(module, name, lambda *_: 2)
        patch.setattr(quick_detector, "input_size", lambda _: 224)
        yield folder_of


@pytest.mark.parametrize("kind", [kind for kind in DETECTORS if kind != "auto"])
def test_the_contract(kind, trained, scenes, tmp_path):
    folder, photo = trained(kind), scenes.photos[1]
    card = read_card(folder)
    assert card.recipe["steps"] == 2
    assert card.levels == (("unripe", "half", "ripe") if kind == DEIM else ())

    pixels = detector_input(decode(photo.path), card)
    [rows] = openvino_runtime(exact=True)(folder, None)(pixels)
    assert rows.shape[1] == 5 + len(card.levels)
    assert ((rows[:, 4:] >= 0) & (rows[:, 4:] <= 1)).all()
    np.testing.assert_allclose(rows[:, 5:].sum(axis=1), bool(card.levels), atol=1e-5)
    with torch.no_grad():
        [rebuilt] = load_detector(folder)(torch.from_numpy(pixels)).numpy()
    export_onnx(folder, tmp_path / "model.onnx")
    [[portable]] = InferenceSession(tmp_path / "model.onnx").run(None, {"pixels": pixels})
    forms = [rows, portable]
    if kind != "quick":  # As a GPU runs it. The meta device refuses any tensor left on the CPU.
        forms.append(torch_runtime("cpu")(folder, None)(np.concatenate([pixels * 0, pixels]))[1])
        moved = load_detector(folder).to("meta")
        # Meta tensors have no values, which D-FINE's decoder needs.
        if kind == DEIM:
            moved.network.encode(torch.empty(2, 3, 128, 128, device="meta"))
        else:
            moved(torch.from_numpy(pixels).to("meta"))
    # Rows that are about as sure as each other may come in another order.
    surest = rebuilt[rebuilt[:, 4].argmax()]
    for form in forms:
        gaps = np.abs(form - surest) / (1 + np.abs(surest))
        assert gaps.max(axis=1).min() < (0.05 if kind == "quick" else 1e-3)  # It is stored in fp16.

    [scored] = Scorer({"detector": folder}, EVERYTHING).score([photo.path])
    assert len(scored.xyxy)
    assert ((scored.xyxy >= 0) & (scored.xyxy <= (128, 96, 128, 96))).all()
    assert ("ripeness" in scored.grades) == bool(card.levels)

    wide = tmp_path / "wide.jpg"
    wide.write_bytes(encode_jpeg(np.tile(decode(photo.path), (1, 4, 1))))
    [tiled] = Scorer({"detector": folder}, EVERYTHING.model_copy(update={"tile": 256})).score(
        [wide]
    )
    assert tiled.xyxy[:, 0].max() > 256


def test_deim_goes_on_from_a_model_with_the_same_parts_and_levels(trained, scenes, tmp_path):
    folder, levels = trained(DEIM), SETTINGS.attributes["ripeness"].ids
    assert plan_detector(scenes, Recipe(**SMALL), folder, tmp_path).architecture == DEIM
    assert _start(Recipe(**SMALL), levels, folder)[1] == f"model {DEIM}"
    assert _start(Recipe(**SMALL, deim={"mona": False}), levels, folder)[1] == "random"
    none, [note] = _levels(scenes, scenes.photos[:2])
    assert (none, "gives no ripeness" in note) == ((), True)
    network, source, *_ = _start(Recipe(**SMALL), none, folder)
    assert (network.model.config.num_labels, source) == (1, "random")


def test_an_ablation_row_leaves_out_photos_with_ungraded_fruit(trained, scenes):
    row = measure_detector(trained(DEIM), scenes.photos[:3], SETTINGS)
    assert (row["photos"], row["parameters"]) == (2, 4_934_671)
    assert 0.3 < row["gflops"] < 1


def test_deim_resumes_by_flag_then_scores_and_explains(tmp_path, monkeypatch):
    def punnet(command, *words):
        words = [command, project.folder, *words, "--json"]
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        return json.loads(result.stdout)

    def stop_after_a_step(progress):
        if progress.stage == "Training detector":
            raise KeyboardInterrupt

    random_dfine(80, "relu").save_pretrained(tmp_path / "dfine")
    settings = f"""
        [training.deim]
        weights = '{tmp_path / "dfine"}'
        size = 96
        mona = false
        [detection]
        confidence = 0.0
    """
    project = scene_project(tmp_path, 2, settings=dedent(settings))
    photo, picture = tmp_path / "scenes" / "scene-000.jpg", tmp_path / "why.jpg"
    with pytest.raises(PunnetError, match="--detector deim-cmfnet"):
        project.explain(photo)
    with pytest.raises(PunnetError, match="no detector 'detr'"):
        project.train(detector="detr")

    shares, draw = [], deim.draw_batch
    monkeypatch.setattr(deim, "steps_for", lambda *_: 2)
    monkeypatch.setattr(deim, "draw_batch", lambda *a, **k: shares.append(a[3]) or draw(*a, **k))
    monkeypatch.setattr(fit, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(fit, "REPORT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        project.train("detector", on_progress=stop_after_a_step, detector=DEIM)
    with suppress(PunnetError):  # Two steps are no better than chance, so it is held back.
        punnet("train", "--only", "detector", "--detector", DEIM)
    [model] = punnet("models", "--use", 1)["models"]
    assert shares == [0, 0.5]
    assert (model["architecture"], model["current"], model["levels"]) == (DEIM, True, [])
    assert model["starting_weights"] == str(tmp_path / "dfine")
    assert "gives no ripeness" in model["notes"][0]

    explained = punnet("explain", photo, "--fruit", 2, "--out", picture)
    assert explained["found"] > 2
    assert max(decode(picture).shape) == 960
