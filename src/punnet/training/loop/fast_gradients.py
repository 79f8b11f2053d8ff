"""Gradients for the convolutions whose own are many times slower than need be on a CPU.

oneDNN has fast kernels for any forward depthwise convolution, but falls back to plain loops for
the gradients of large or dilated ones, and for those of strided ones in bf16.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import conv2d
from torch.overrides import TorchFunctionMode


class QuickGradients(TorchFunctionMode):
    """While it is entered, such convolutions take another way to the same gradients."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func is not conv2d or len(args) != 7 or not torch.is_grad_enabled():
            return func(*args, **kwargs or {})
        maps, kernel, bias, stride, padding, dilation, groups = args
        size, depthwise = kernel.shape[2], groups == len(kernel) == maps.shape[1]
        if depthwise and stride == (2, 2):
            with torch.autocast("cpu", enabled=False):
                return conv2d(maps.float(), *args[1:]).to(maps.dtype)
        reach = dilation[0] * (size // 2)
        keeps_size = stride == (1, 1) and padding == (reach, reach) and kernel.shape[3] == size
        if not (depthwise and keeps_size and reach > 1 and size % 2):
            return func(*args)
        mixed = _Depthwise.apply(maps, kernel.to(maps.dtype), dilation[0])
        return mixed if bias is None else mixed + bias.to(mixed.dtype)[:, None, None]


class _Depthwise(torch.autograd.Function):
    """Both gradients of a size-preserving depthwise convolution are convolutions themselves."""

    @staticmethod
    def forward(ctx: Any, maps: Tensor, kernel: Tensor, dilation: int) -> Tensor:
        ctx.save_for_backward(maps, kernel)
        ctx.dilation, ctx.reach = dilation, dilation * (kernel.shape[2] // 2)
        with torch.autocast("cpu", enabled=False):
            return conv2d(maps, kernel, None, 1, ctx.reach, dilation, len(kernel))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        (maps, kernel), (gradient,) = ctx.saved_tensors, gradients
        of_maps = conv2d(gradient, kernel.flip(2, 3), None, 1, ctx.reach, ctx.dilation, len(kernel))
        planes = maps.flatten(0, 1)[None].contiguous(memory_format=torch.channels_last)
        taps = conv2d(
            planes,
            gradient.flatten(0, 1)[:, None],
            None,
            ctx.dilation,
            ctx.reach,
            1,
            len(planes[0]),
        )
        return of_maps, taps.reshape(len(maps), *kernel.shape).sum(0), None
