"""Muon for convolution kernels and AdamW for the rest.

Muon's orthogonalised updates get much further than AdamW's in the few thousand steps a CPU has.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

_WEIGHT_DECAY = 0.05
_MAX_GRADIENT_NORM = 10.0
MUON = False


class Optimiser:
    """Steps the parameters of channels-last modules, each module at its own peak rate.

    A parameter that several modules hold takes the rate of the first.
    """

    def __init__(self, rates: Mapping[nn.Module, float]) -> None:
        self._rates: dict[Tensor, float] = {}
        for module, rate in rates.items():
            for parameter in module.parameters():
                if parameter.requires_grad:
                    self._rates.setdefault(parameter, rate)
        # Muon takes matrices, so it is given views that share each kernel's memory.
        self._matrices = {p: _as_matrix(p.detach()) for p in self._rates if _is_dense_kernel(p)}
        dense: dict[float, list[Tensor]] = {}
        rest: dict[float, list[Tensor]] = {}
        for parameter, rate in self._rates.items():
            kind = dense if parameter in self._matrices else rest
            kind.setdefault(rate, []).append(self._matrices.get(parameter, parameter))
        self._optimisers = [
            torch.optim.Muon(
                _groups(dense),
                weight_decay=_WEIGHT_DECAY,
                momentum=0.9,
                adjust_lr_fn="match_rms_adamw",
            )
            if MUON
            else torch.optim.AdamW(_groups(dense), weight_decay=_WEIGHT_DECAY),
            torch.optim.AdamW(_groups(rest), weight_decay=0, betas=(0.9, 0.99), fused=True),
        ]

    def step(self, loss: Tensor, share_of_peak: float) -> None:
        for parameter in self._rates:
            parameter.grad = None
        loss.backward()
        nn.utils.clip_grad_norm_(list(self._rates), _MAX_GRADIENT_NORM, foreach=True)
        for kernel, matrix in self._matrices.items():
            matrix.grad = None if kernel.grad is None else _as_matrix(kernel.grad)
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * share_of_peak
            optimiser.step()

    def state_dict(self) -> list[dict[str, Any]]:
        return [optimiser.state_dict() for optimiser in self._optimisers]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for optimiser, state in zip(self._optimisers, states, strict=True):
            optimiser.load_state_dict(state)


def _groups(by_rate: Mapping[float, list[Tensor]]) -> list[dict[str, Any]]:
    return [{"params": tensors, "peak": rate} for rate, tensors in by_rate.items()]


def _is_dense_kernel(parameter: Tensor) -> bool:
    """Depthwise kernels, the first layer and one-channel outputs are too thin to orthogonalise."""
    return parameter.ndim == 4 and min(parameter.shape[:2]) >= 8


def _as_matrix(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)
