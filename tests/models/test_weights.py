"""Downloads, conversions and `punnet weights`, against a mock hub on the loopback."""

import json
import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import huggingface_hub
import pytest
import timm
import torch
from huggingface_hub import constants
from safetensors.torch import save
from typer.testing import CliRunner

from punnet.cli.weights import commands
from punnet.core.errors import PunnetError
from punnet.core.labelled import Dataset, LabelledFruit, LabelledPhoto
from punnet.core.scored import ModelCard, write_card
from punnet.core.settings.training import Recipe
from punnet.models import catalogue, conversion, weights
from punnet.models.backbones import Backbone
from punnet.models.weights import WeightsUnavailable, at_hand, fetch
from punnet.models.yolo import STATE_FILE, build_yolo
from punnet.training.detectors import plan as planning
from punnet.training.loop.plan import best_backbone
from tests.models.mock_hub import mock_hub
from tests.projects import scene_project
from tests.training.detectors.test_adopt import ultralytics_file

NAME, BACKBONE = "org/net", "mobilenetv4_conv_small"


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Takes Hugging Face's place, for a user whose caches are empty."""
    for variable in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(variable)
    monkeypatch.setattr(weights, "_unreachable", {})
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(time, "sleep", lambda seconds: server.pauses.append(seconds))
    with mock_hub() as server:
        server.pauses = []
        server.files["/yolo.pt"] = b"yolo" * 100
        publish(server, NAME)
        move_to(tmp_path / "first", monkeypatch)
        point_at(server.address, monkeypatch)
        yield server
    huggingface_hub.close_session()


def publish(server, name, model=b"model" * 100):
    server.files[f"/{name}/resolve/main/config.json"] = b"{}"
    server.files[f"/{name}/resolve/main/model.safetensors"] = model


def move_to(machine, monkeypatch):
    monkeypatch.setenv("PUNNET_CACHE", str(machine / "punnet"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(machine / "hub"))


def point_at(address, monkeypatch):
    template = address + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    huggingface_hub.close_session()  # A new one reads the proxy's address again.


@pytest.fixture(params=["hub", "address"])
def source(request, hub):
    return NAME if request.param == "hub" else f"{hub.address}/yolo.pt"


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_weights_are_downloaded_once_however_many_ask(hub, source):
    assert (at_hand(source), hub.asked) == (None, [])
    with ThreadPoolExecutor() as pool:
        [found] = set(pool.map(fetch, [source] * 3))
    file = found if found.is_file() else found / "model.safetensors"
    assert file.read_bytes() in hub.files.values()
    hub.asked.clear()
    assert (fetch(source), at_hand(source), hub.asked) == (found, found, [])


@pytest.mark.parametrize("fault", [500, 503, "hang up"])
def test_a_passing_fault_is_ridden_out(hub, source, fault):
    hub.faults = [fault]
    assert fetch(source).exists()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(403, "error 403"), (503, "error 503"), ("hang up", "disconnected"), ("cut short", "closed")],
)
def test_a_lasting_fault_is_named_and_leaves_nothing_to_be_mistaken(hub, source, fault, cause):
    hub.lasting_fault = fault
    if (source, fault) == (NAME, "cut short"):  # Else the hub's client resumes for ever.
        hub.files[f"/{NAME}/resolve/main/config.json"] = b"{"
    with pytest.raises(WeightsUnavailable, match=rf"{cause}.*punnet weights"):
        fetch(source)
    assert at_hand(source) is None
    hub.lasting_fault = None
    assert fetch(source).exists()


def test_a_sign_in_page_is_not_kept_as_weights(hub):
    hub.lasting_fault = "sign-in page"
    with pytest.raises(WeightsUnavailable, match="sign-in page"):
        fetch(f"{hub.address}/yolo.pt")
    assert at_hand(f"{hub.address}/yolo.pt") is None


def test_a_proxy_that_refuses_is_asked_once_and_training_goes_on(hub, closed_port, monkeypatch):
    monkeypatch.setenv("https_proxy", hub.address)
    point_at(f"https://127.0.0.1:{closed_port}", monkeypatch)
    for name in BACKBONE, "mobilenetv3_small_100":
        backbone, [note] = best_backbone(name, True, "ripeness")
        assert backbone.source == "random"
        assert "403" in note and "starts from random weights" in note
    assert hub.asked == [f"127.0.0.1:{closed_port}"]


def test_with_no_network_nothing_waits(hub, closed_port, monkeypatch):
    point_at(f"http://127.0.0.1:{closed_port}", monkeypatch)
    for source in NAME, f"http://127.0.0.1:{closed_port}/yolo.pt":
        with pytest.raises(WeightsUnavailable, match="can't be reached"):
            fetch(source)
    assert sum(hub.pauses) == 0


def test_a_backbone_starts_from_the_download_and_a_damaged_one_is_named(hub):
    given = timm.create_model(BACKBONE)
    source = timm.get_pretrained_cfg(BACKBONE).hf_hub_id
    publish(hub, source, save(given.state_dict()))
    backbone = Backbone(BACKBONE, pretrained=True)
    assert backbone.source == source
    assert torch.equal(backbone.network.conv_stem.weight, given.conv_stem.weight)
    del backbone
    (at_hand(source) / "model.safetensors").unlink()
    (fetch(source) / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(PunnetError, match="Delete them"):
        Backbone(BACKBONE, pretrained=True)


@pytest.mark.parametrize(
    ("in_card", "setting", "retires"),
    [
        ({"stands_in": True}, "auto", True),
        ({}, "auto", True),
        ({"stands_in": False}, "auto", False),
        ({"stands_in": True}, "yolo11n-backbone", False),
    ],
)
def test_a_stand_in_detector_lasts_only_until_the_weights_can_be_had(
    hub, tmp_path, monkeypatch, in_card, setting, retires
):
    stand_in = f"yolo11n+{BACKBONE}"
    torch.save(build_yolo(Backbone(BACKBONE, pretrained=False)).state_dict(), tmp_path / STATE_FILE)
    fields = {"component": "detector", "input_size": 64, "seed": 0, "starting_weights": "timm"}
    write_card(ModelCard(architecture=stand_in, recipe=in_card, **fields), tmp_path)
    photo = LabelledPhoto(tmp_path, "a", 64, 64, (LabelledFruit((0, 0, 9, 9)),) * 5, True, "train")
    recipe = Recipe(
        detector=setting, detector_backbone=BACKBONE, yolo_weights=f"{hub.address}/yolo.pt"
    )
    monkeypatch.setattr(planning, "train_yolo", lambda *_: ({}, []))
    monkeypatch.setattr(planning, "save_yolo", lambda *_: None)

    def cycle():
        plan = planning.plan_detector(Dataset({}, (photo,)), recipe, tmp_path, tmp_path)
        return plan.train(SimpleNamespace(folder=tmp_path, seed=0))

    hub.lasting_fault = 503
    card = cycle()
    assert (card.architecture, card.recipe["stands_in"]) == (stand_in, retires)
    write_card(card, tmp_path)
    hub.lasting_fault = None
    ultralytics_file(tmp_path / "coco.pt", "yolo11n.yaml", 80)
    hub.files["/yolo.pt"] = (tmp_path / "coco.pt").read_bytes()
    assert cycle().architecture == ("yolo11n" if retires else stand_in)


def test_a_conversion_is_shared_and_made_again_if_damaged_or_out_of_date(
    hub, tmp_path, monkeypatch
):
    made = []

    def convert(_converter, given, folder, _source):
        made.append(folder)
        (folder / "model.bin").write_bytes((given / "model.safetensors").read_bytes())

    def converted(_=None):
        return conversion.converted("module:function", NAME)

    monkeypatch.setattr(conversion, "_convert_in_a_child", convert)
    with ThreadPoolExecutor() as pool:
        [folder] = set(pool.map(converted, range(3)))
    assert (len(made), folder.is_relative_to(tmp_path / "first" / "punnet")) == (1, True)
    sound = (folder / "model.bin").read_bytes()
    (folder / "model.bin").write_bytes(sound[::-1])
    assert ((converted() / "model.bin").read_bytes(), len(made)) == (sound, 2)
    monkeypatch.setattr(conversion, "version", lambda _: "another")
    assert converted() != folder
    assert (folder / "model.bin").read_bytes() == sound


def test_a_cache_that_cannot_be_written_names_the_variable(hub, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PUNNET_CACHE", str(tmp_path / "file" / "cache"))
    with pytest.raises(PunnetError, match="PUNNET_CACHE"):
        fetch(NAME)


def test_weights_are_carried_to_a_machine_with_no_network(hub, tmp_path, monkeypatch):
    settings = f'[sam]\nmodel = "{NAME}"\n[training]\nyolo_weights = "{hub.address}/yolo.pt"'
    with scene_project(tmp_path, 0, settings=settings) as project:
        named, stick, converted = catalogue.named_weights(project.settings), tmp_path / "usb", []
    stand_ins = [
        replace(one, convert=one.convert and (lambda s=one.source: converted.append(s)))
        for one in named
    ]
    monkeypatch.setattr(catalogue, "named_weights", lambda _: stand_ins)

    def punnet_weights(*words):
        words = [str(word) for word in (project.folder, *words, "--json")]
        result = CliRunner().invoke(commands, words, catch_exceptions=False)
        return result.exit_code, [one["source"] for one in json.loads(result.stdout)["problems"]]

    for one in named[:-1]:
        publish(hub, one.source)
    assert punnet_weights("--to", stick) == (1, ["DEIM-CMFNet detector"])
    publish(hub, named[-1].source)
    assert punnet_weights("--to", stick) == (0, [])
    assert not [file for file in stick.rglob("*") if file.is_symlink()]

    move_to(tmp_path / "greenhouse", monkeypatch)
    hub.asked.clear()
    assert not any(one.at_hand for one in named)
    [yolo] = stick.glob("*.pt")
    yolo.write_bytes(b"pulled out early")
    with pytest.raises(PunnetError, match="Copy the folder again"):
        punnet_weights("--from", stick)
    with pytest.raises(PunnetError, match="--to"):
        punnet_weights("--from", tmp_path)
    yolo.write_bytes(hub.files["/yolo.pt"])
    assert punnet_weights("--from", stick) == (0, [])
    assert all(one.at_hand for one in named)
    assert (hub.asked, converted) == ([], [NAME, "facebook/dinov2-small"])
