"""Lay out linear weights once for the CPU's matrix kernels, as `torch.compile` does when it freezes a model.

A plain linear layer rearranges its weights on every call, which is most of the cost of a small batch.
"""

import platform

import torch
from torch import Tensor, nn

_TYPICAL_BATCH = 64


class _PackedLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), _TYPICAL_BATCH)
        self.bias = linear.bias

    def forward(self, states: Tensor) -> Tensor:
        output: Tensor = torch.ops.mkldnn._linear_pointwise(states, self.weight, self.bias, "none", [], "")
        return output


def pack_linear_layers(network: nn.Module) -> None:
    """Replace the layers in place, on the x86 processors and number formats that have such kernels."""
    weight = next(network.parameters())
    if not (weight.is_cpu and platform.machine() in ("x86_64", "AMD64") and torch.backends.mkldnn.is_available()):
        return
    native_bfloat16 = weight.dtype == torch.bfloat16 and torch.cpu._is_avx512_bf16_supported()
    if weight.dtype == torch.float32 or native_bfloat16:
        for name in [name for name, module in network.named_modules() if type(module) is nn.Linear]:
            network.set_submodule(name, _PackedLinear(network.get_submodule(name)))  # type: ignore[arg-type]
