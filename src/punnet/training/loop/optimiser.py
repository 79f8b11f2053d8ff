"""Gradient descent with a peak learning rate for each part of a network."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from punnet.core.settings.descent import Descent, Method

_WEIGHT_DECAY = {"adamw": 0.05, "muon": 0.05, "sgd": 1e-4}
_NO_CHOICE = Descent()
_MIN_MATRIX_SIDE = 16


class Optimiser:
    """A parameter that several of the modules hold takes the rate of the first.

    "muon" takes the dense layers' weights, which must be channels-last, and leaves AdamW the rest.
    What the user has `chosen` overrides `rates` and `method`. `followed` is for the model's card.
    """

    def __init__(
        self,
        rates: Mapping[nn.Module, float],
        method: Method = "adamw",
        chosen: Descent = _NO_CHOICE,
    ) -> None:
        method, self._clip = chosen.optimiser or method, chosen.clip
        decay = _WEIGHT_DECAY[method] if chosen.weight_decay is None else chosen.weight_decay
        self._rates: dict[Tensor, float] = {}
        for module, rate in rates.items():
            for parameter in module.parameters():
                if parameter.requires_grad:
                    self._rates.setdefault(parameter, chosen.rate or rate)
        dense = _dense_weights(nn.ModuleList(rates)) if method == "muon" else []
        self._matrices = {weight: _as_matrix(weight.detach()) for weight in dense}
        rest = _groups({p: r for p, r in self._rates.items() if p not in self._matrices}, decay)
        self.descents: dict[str, torch.optim.Optimizer] = (
            {"sgd": torch.optim.SGD(rest, momentum=chosen.momentum, foreach=True)}
            if method == "sgd"
            else {"adamw": torch.optim.AdamW(rest, betas=(0.9, 0.99), fused=True)}
        )
        if dense:
            groups = _groups({view: self._rates[p] for p, view in self._matrices.items()}, decay)
            self.descents["muon"] = torch.optim.Muon(
                groups, momentum=0.9, ns_steps=3, adjust_lr_fn="match_rms_adamw"
            )
        self.followed: dict[str, Any] = {
            "optimiser": method,
            "rates": sorted(set(self._rates.values())),
            "weight_decay": decay,
            "clip": chosen.clip,
        } | ({"momentum": chosen.momentum} if method == "sgd" else {})
        for descent in self.descents.values():
            # This check opens any CUDA card, which fails a run on the CPU if the card is unusable.
            vars(descent)["_accelerator_graph_capture_health_check"] = lambda: None

    def step(self, loss: Tensor, share_of_peak: float) -> None:
        for parameter in self._rates:
            parameter.grad = None
        loss.backward()
        if self._clip:
            nn.utils.clip_grad_norm_(list(self._rates), self._clip)
        for weight, matrix in self._matrices.items():
            matrix.grad = None if weight.grad is None else _as_matrix(weight.grad)
        for descent in self.descents.values():
            for group in descent.param_groups:
                group["lr"] = group["peak"] * share_of_peak
            descent.step()


def _groups(rates: Mapping[Tensor, float], decay: float) -> list[dict[str, Any]]:
    groups: dict[tuple[float, float], list[Tensor]] = defaultdict(list)
    for tensor, rate in rates.items():
        groups[rate, decay if tensor.ndim > 1 else 0].append(tensor)
    return [
        {"params": tensors, "peak": rate, "weight_decay": own}
        for (rate, own), tensors in groups.items()
    ]


def _dense_weights(network: nn.Module) -> list[Tensor]:
    """Those of hidden layers: not depthwise filters, narrow heads, or heads that start at zero."""
    return [
        layer.weight
        for layer in network.modules()
        if isinstance(layer, nn.Linear | nn.Conv2d)
        and getattr(layer, "groups", 1) == 1
        and min(len(layer.weight), layer.weight[0].numel()) >= _MIN_MATRIX_SIDE
        and layer.weight.requires_grad
        and layer.weight.any()
    ]


def _as_matrix(weight: Tensor) -> Tensor:
    """A view with a row for each output, since torch's Muon takes only matrices."""
    return weight.movedim(1, -1).view(len(weight), -1)
