"""Runs model folders with torch, for a GPU: in half precision, batched across photos."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from punnet.core.images import Pixels
from punnet.core.scored import DETECTOR, QUICK_DETECTOR
from punnet.models.device import turn_on
from punnet.scoring.runtime import Forward, Runtime, openvino_runtime, read_card, runs_only


def load_module(folder: Path) -> nn.Module:
    """The torch module that a model folder's graph was exported from."""
    from punnet.models.detectors import load_detector
    from punnet.models.grader import load_grader

    return (load_detector if read_card(folder).component == DETECTOR else load_grader)(folder)


def torch_runtime(device: str) -> Runtime:
    def load(folder: Path, shape: Sequence[int] | None) -> Forward:
        # The quick detector takes one photo, on the CPU.
        if runs_only(folder) or read_card(folder).architecture == QUICK_DETECTOR:
            return openvino_runtime()(folder, shape)
        return BatchedNetwork(load_module(folder), device)

    return load


class BatchedNetwork:
    """Inputs of one shape that arrive while the device is busy go through it together."""

    def __init__(self, module: nn.Module, device: str) -> None:
        with turn_on(device):
            self._module, self._device = module.eval().to(device), device
        self._waiting: list[tuple[Pixels, Future[NDArray[np.float32]]]] = []
        self._list_turn, self._device_turn = threading.Lock(), threading.Lock()

    def __call__(self, batch: Pixels) -> NDArray[np.float32]:
        answer: Future[NDArray[np.float32]] = Future()
        with self._list_turn:
            self._waiting.append((batch, answer))
        with self._device_turn:
            if not answer.done():
                self._serve(batch.shape)
        return answer.result()

    def _serve(self, shape: tuple[int, ...]) -> None:
        with self._list_turn:
            alike = [call for call in self._waiting if call[0].shape == shape]
            self._waiting = [call for call in self._waiting if call[0].shape != shape]
        try:
            pixels = torch.from_numpy(np.concatenate([batch for batch, _ in alike]))
            half = torch.autocast("cuda", torch.float16, self._device == "cuda")
            with turn_on(self._device), torch.inference_mode(), half:
                outputs = self._module(pixels.to(self._device)).float().cpu().numpy()
            parts = np.split(outputs, len(alike))
        except Exception as error:
            for _, answer in alike:
                answer.set_exception(error)
            return
        for (_, answer), own in zip(alike, parts, strict=True):
            answer.set_result(own)
