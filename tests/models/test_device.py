"""Choosing a device, with stand-ins for GPUs: none of this has run on a real one."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from punnet.core.errors import PunnetError
from punnet.core.settings import read_settings
from punnet.models import device, self_check
from punnet.models.device import choose_device, self_test
from punnet.models.sam import load_segmenter, sam2_torch
from punnet.models.sam.segmenter import Prompt
from punnet.models.torch_runtime import BatchedNetwork
from punnet.platform.modelling.scorers import scoring_device
from punnet.training.loop.optimiser import Optimiser
from tests.projects import scene_project

NO_KERNELS = RuntimeError("CUDA error: no kernel image is available\nCompile with more flags.")


@pytest.fixture
def machine(monkeypatch):
    """Sets up a `gpu` that works on the CPU, and then gets its answers spoilt by `fault`."""

    def set_up(gpu, fault=None, driver=None):
        def one_step(where):
            if where != "cpu" and isinstance(fault, Exception):
                raise fault
            return [x if where == "cpu" or fault is None else fault for x in right]

        found = gpu and torch.device(gpu)
        monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: found)
        monkeypatch.setattr(device, "_one_step", one_step)
        monkeypatch.setattr(device.shutil, "which", lambda _: driver or gpu == "cuda")
        monkeypatch.setattr(device.platform, "system", lambda: "Linux")

    right = device._one_step("cpu")
    choose_device.cache_clear()
    yield set_up
    choose_device.cache_clear()


@pytest.mark.parametrize(
    ("setting", "hardware", "name", "refused", "reason"),
    [
        ("auto", [None], "cpu", False, "finds no GPU"),
        ("auto", ["cuda"], "cuda", False, "passed its self-test"),
        ("mps", ["mps"], "mps", False, "passed its self-test"),
        ("cpu", ["cuda"], "cpu", False, "is set to"),
        ("auto", ["cuda", NO_KERNELS], "cpu", True, "no kernel image is available. To use"),
        ("cuda", ["cuda", 0.0], "cpu", True, "differ from the CPU's"),
        ("auto", ["mps", float("nan")], "cpu", True, "differ from the CPU's"),
        ("cuda", ["mps"], "cpu", True, "no such GPU"),
        ("auto", [None, None, "nvidia-smi"], "cpu", True, "driver is installed"),
    ],
)
def test_a_gpu_is_used_only_if_it_passes(machine, setting, hardware, name, refused, reason):
    machine(*hardware)
    chosen = choose_device(setting)
    assert (chosen.name, chosen.refused, reason in chosen.reason) == (name, refused, True)


def test_the_self_test_passes_a_sound_device_and_leaves_the_seed_alone():
    state = torch.get_rng_state()
    with torch.no_grad():
        assert self_test("cpu") is None
    assert self_test("meta")  # It holds no values.
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize(
    ("top", "below", "setting", "short", "long"),
    [
        ("", "", "auto", "cpu", "cuda"),
        ('device = "cuda"', "", "cuda", "cuda", "cuda"),
        ("", '[scoring]\ndevice = "cpu"', "cpu", "cpu", "cpu"),
        ('device = "cuda"', '[scoring]\ndevice = "cpu"', "cuda", "cuda", "cuda"),
        ("", "[scoring]", "auto", "cpu", "cuda"),
    ],
)
def test_one_setting_old_or_new_decides_for_scoring(
    machine, tmp_path, top, below, setting, short, long
):
    machine("cuda")
    with scene_project(tmp_path, 0) as project:
        file = project.folder / "punnet.toml"
    file.write_text(f"{top}\n{file.read_text()}\n{below}")
    space = SimpleNamespace(settings=read_settings(file))
    assert space.settings.device == setting
    assert [scoring_device(space, photos).name for photos in (3, 500)] == [short, long]


def test_sam_goes_where_the_setting_says_and_tells_of_a_refusal(
    machine, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(sam2_torch, "TorchSam2", lambda _, where: where)
    monkeypatch.setattr("punnet.models.sam.loading.OpenVinoSam2", lambda _: "cpu")
    machine("cuda")
    assert [load_segmenter(str(tmp_path), one) for one in ("auto", "cpu")] == ["cuda", "cpu"]
    assert not caplog.text
    choose_device.cache_clear()
    machine("cuda", NO_KERNELS)
    assert load_segmenter(str(tmp_path)) == "cpu"
    assert "no kernel image" in caplog.text


def test_an_apple_gpu_gets_one_thread_at_a_time(monkeypatch):
    alone = threading.Lock()

    def work(*_):
        assert alone.acquire(blocking=False)
        time.sleep(0.02)
        alone.release()
        return torch.zeros(2, 1)

    monkeypatch.setattr(torch.Tensor, "to", lambda tensor, _: tensor)
    sam = object.__new__(sam2_torch.TorchSam2)
    sam._device, sam._image, sam._prompt, sam._mask = "mps", work, work, work
    grader = torch.nn.Module()
    grader.forward = work
    network, pixels = BatchedNetwork(grader, "mps"), np.zeros((8, 8, 3), np.uint8)
    prompt = Prompt(np.zeros((1, 2), np.float32), np.ones(1, np.int64))
    calls = lambda: sam.embed(pixels), lambda: sam.predict([], prompt), lambda: network(pixels)
    with ThreadPoolExecutor(3) as pool:
        assert len(list(pool.map(lambda call: call(), calls * 3))) == 9


def test_gradients_are_clipped_on_a_device_without_foreach_kernels(monkeypatch):
    """Apple's GPUs lack them."""
    for test in "_has_foreach_support", "_device_has_foreach_support":
        monkeypatch.setattr(torch.nn.utils.clip_grad, test, lambda *_: False)
    layer = torch.nn.Linear(4, 1)
    Optimiser({layer: 0.1}).step(1000 * layer(torch.ones(4)).sum(), 1)
    gradients = torch.cat([one.grad.flatten() for one in layer.parameters()])
    assert gradients.norm().item() == pytest.approx(10)


def test_training_on_the_cpu_leaves_an_unusable_card_alone(machine, monkeypatch):
    machine("cuda", NO_KERNELS)
    monkeypatch.setattr(torch.accelerator, "current_stream", None)
    layer = torch.nn.Linear(4, 1)
    before = layer.weight.clone()
    Optimiser({layer: 0.1}).step(layer(torch.ones(4)).sum(), 1)
    assert (layer.weight < before).all()


@pytest.mark.slow
def test_the_self_check_passes_and_notices_a_wrong_or_failed_export(monkeypatch):
    def export_another(grader, *rest):
        other = type(grader)()
        other.layers[0].weight.data *= -1
        export(other, *rest)

    self_check.export_and_score()
    export = self_check.export_openvino
    monkeypatch.setattr(self_check, "export_openvino", export_another)
    with pytest.raises(PunnetError, match="differ from torch's"):
        self_check.export_and_score()
    monkeypatch.setattr(self_check, "export_openvino", export)
    monkeypatch.delattr(torch.export, "export")
    with pytest.raises(PunnetError, match="can't be exported"):
        self_check.export_and_score()
