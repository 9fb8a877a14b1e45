"""The verifiers in floating point, and their conversion to the engine's int8."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional

from ..model import Stage

OUTPUTS = 16
OUTPUT_UNITS = torch.tensor([1.0] + [0.2] * (OUTPUTS - 1))
"""The network works in units in which the box's outputs are about as large as the score."""
INPUT_ZERO, INPUT_UNIT = 128, 1 / 40
LARGEST_WEIGHT = 63


@dataclass(frozen=True)
class Design:
    name: str
    patch_size: int
    context: float
    """The patch's width, in face sizes."""
    layers: tuple[tuple[int, int, int], ...]
    """Kernel, stride and channels. The last layer leaves one pixel."""
    shift_error: float
    size_error: float
    """The standard deviations of the incoming boxes' errors, in face sizes."""
    landmarks: bool = False
    on_cells: bool = False
    """Whether it reads the scan's mean plane instead of the image."""


class Network(nn.Module):
    def __init__(self, design: Design, seed: int) -> None:
        super().__init__()
        torch.manual_seed(seed)
        self.design = design
        depths = [1, *(channels for _, _, channels in design.layers)]
        # Kernels are kept as matrices, channel by (row, column, input): Muon wants them so, and so does the engine.
        self.kernels = nn.ParameterList(
            nn.init.kaiming_normal_(torch.empty(channels, kernel * kernel * depth), nonlinearity="linear")
            for (kernel, _, channels), depth in zip(design.layers, depths, strict=False)
        )
        self.norms = nn.ModuleList(nn.BatchNorm2d(channels, momentum=0.03) for channels in depths[1:])
        self.head = nn.Linear(depths[-1], OUTPUTS)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def activations(self, patches: NDArray[np.uint8]) -> list[torch.Tensor]:
        values = ((torch.from_numpy(patches).float() - INPUT_ZERO) * INPUT_UNIT)[..., None].permute(0, 3, 1, 2)
        layers = []
        for index, (size, stride, channels) in enumerate(self.design.layers):
            # The first layer's input is normalised already, and batch statistics there would cost a sixth of the time.
            kernel, bias = self._folded(index) if index == 0 else (self.kernels[index], None)
            if size == values.shape[2]:
                values = functional.linear(values.permute(0, 2, 3, 1).flatten(1), kernel, bias)[:, :, None, None]
            else:
                values = functional.conv2d(
                    values, kernel.view(channels, size, size, -1).permute(0, 3, 1, 2), bias, stride
                )
            values = functional.relu(self.norms[index](values) if index else values, inplace=True)
            layers.append(values)
        return layers

    def _folded(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        """A layer's kernel and bias with its norm's running statistics worked in."""
        norm = self.norms[index]
        assert isinstance(norm, nn.BatchNorm2d) and norm.running_var is not None and norm.running_mean is not None
        gain = norm.weight / (norm.running_var + norm.eps).sqrt()
        return self.kernels[index] * gain[:, None], norm.bias - norm.running_mean * gain

    def forward(self, patches: NDArray[np.uint8]) -> torch.Tensor:
        with torch.autocast("cpu", enabled=self.training and _has_bfloat16()):
            features = self.activations(patches)[-1]
        outputs: torch.Tensor = self.head(features.flatten(1).float()) * OUTPUT_UNITS
        return outputs

    def save(self, path: Path) -> None:
        """Half precision is far finer than the int8 that follows."""
        state = self.state_dict().items()
        arrays: dict[str, Any] = {key: (value.half() if value.ndim == 2 else value).numpy() for key, value in state}
        unfinished = path.with_suffix(".part.npz")
        np.savez_compressed(unfinished, **arrays)
        unfinished.replace(path)

    def load(self, path: Path) -> None:
        with np.load(path) as arrays:
            self.load_state_dict({key: torch.from_numpy(arrays[key]) for key in arrays})

    @torch.no_grad()
    def quantised(self, patches: NDArray[np.uint8]) -> Stage:
        """The engine's stage. Each channel's range is taken from what these patches bring out of it."""
        self.eval()
        arrays = {"strides": np.array([stride for _, stride, _ in self.design.layers] + [1], np.uint8)}
        units, zero = torch.tensor([INPUT_UNIT]), INPUT_ZERO
        for index, values in enumerate(self.activations(patches)):
            (size, _, channels), (kernel, bias) = self.design.layers[index], self._folded(index)
            weights = kernel.view(channels, size, size, -1) * units
            peaks = values.amax(dim=(0, 2, 3))
            units = peaks.clamp(min=float(peaks.max()) / 16 + 1e-6) / 255
            arrays |= _int8_layer(index, weights, bias, zero, units)
            zero = 0
        weights = (self.head.weight * units)[:, None, None, :]
        arrays |= _int8_layer(len(self.kernels), weights, self.head.bias, 0, 1 / OUTPUT_UNITS)
        design = self.design
        settings = {"patch_size": design.patch_size, "context": design.context, "landmarks": int(design.landmarks)}
        return Stage(
            "cell-network" if design.on_cells else "network",
            design.name,
            {
                **settings,
                "cutoff": -1000,
                "leniency": 0.2 if design.on_cells else 0.7,
                "carry": 0,
                "doubt_low": 0,
                "doubt_high": 0,
            },
            arrays,
        )


def _int8_layer(
    index: int, weights: torch.Tensor, biases: torch.Tensor, input_zero: int, output_units: torch.Tensor
) -> dict[str, NDArray[Any]]:
    steps = torch.maximum(weights.abs().amax(dim=(1, 2, 3)) / LARGEST_WEIGHT, biases.abs() / 1e8).clamp(min=1e-12)
    rounded = (weights / steps[:, None, None, None]).round()
    return {
        f"weights{index}": rounded.to(torch.int8).numpy(),
        f"biases{index}": ((biases / steps).round() - input_zero * rounded.sum(dim=(1, 2, 3))).int().numpy(),
        f"scales{index}": (steps / output_units).clamp(max=1).numpy(),
    }


def _has_bfloat16() -> bool:
    return bool(torch.cpu._is_avx512_bf16_supported())
