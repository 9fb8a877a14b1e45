"""The networks in floating point, and their conversion to the engine's int8."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from ...model import Stage
from ...storage.atomic import replacing

OUTPUTS = 16
OUTPUT_UNITS = torch.tensor([1.0] + [0.2] * (OUTPUTS - 1))
"""The network works in units in which the box's outputs are about as large as the score."""
INPUT_ZERO, INPUT_UNIT = 128, 1 / 40
LARGEST_WEIGHT = 31
"""Half of what the engine allows. Without a dot product it can then sum twice as long in 16 bits, a tenth faster."""
SCAN_FACE_CELLS = 8 * 2**0.5
"""The middle of the octave of sizes that each scale of the scan answers for."""


def fastest_precision() -> torch.dtype:
    return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


@dataclass(frozen=True)
class Design:
    name: str
    layers: tuple[tuple[int, int, int], ...]
    """Kernel, stride and channels. The last layer leaves one pixel of a patch."""
    trunk_layers: int = 0
    """Of a scan: those before its gate. A verifier has none, and has the rest of these."""
    patch_size: int = 0
    context: float = 0
    """The patch's width, in face sizes."""
    shift_error: float = 0
    size_error: float = 0
    """The standard deviations of the incoming boxes' errors, in face sizes."""
    landmarks: bool = False
    grown_from: str | None = None
    """A narrower network, whose weights it starts with."""

    @property
    def lines_per_block(self) -> int:
        """The lines of input for each two rows: luma and chroma, and for a scan the census too."""
        return 5 if self.trunk_layers else 3

    def kernel_shape(self, index: int) -> tuple[int, int, int, int]:
        size, _, channels = self.layers[index]
        if index == 0:
            return channels, size * self.lines_per_block // 2, size, 1
        return channels, size, size, self.layers[index - 1][2]


class Network(nn.Module):
    """It learns with batch statistics until `start_rounding`, and from then on computes as the engine will."""

    units: Tensor
    """What one step of each channel's byte stands for, layer after layer; zeros before rounding starts."""

    def __init__(self, design: Design, seed: int) -> None:
        super().__init__()
        torch.manual_seed(seed)
        self.design = design
        self.widths = [channels for _, _, channels in design.layers]
        # Kernels are kept as matrices, channel by (row, column, input): Muon wants them so, and so does the engine.
        self.kernels = nn.ParameterList(
            nn.init.kaiming_normal_(torch.empty(design.kernel_shape(index)).flatten(1), nonlinearity="linear")
            for index in range(len(design.layers))
        )
        self.norms = nn.ModuleList(nn.BatchNorm2d(channels, momentum=0.03) for channels in self.widths)
        self.head = _blank_output(self.widths[-1])
        self.gate = _blank_output(self.widths[design.trunk_layers - 1]) if design.trunk_layers else None
        self.register_buffer("units", torch.zeros(sum(self.widths)))
        self._peaks: list[Tensor] | None = None

    @property
    def is_rounding(self) -> bool:
        return bool(self.units[0])

    def freeze(self, layers: int) -> None:
        self.kernels[:layers].requires_grad_(False)
        self.norms[:layers].requires_grad_(False)

    def forward(self, inputs: NDArray[np.uint8]) -> Tensor:
        """A verifier's outputs for each patch."""
        return self.finish(self.features(inputs, len(self.widths)), len(self.widths))

    def features(self, inputs: NDArray[np.uint8], layers: int) -> Tensor:
        precision = fastest_precision() if self.training else torch.float32
        values = torch.from_numpy(inputs).to(precision).sub_(INPUT_ZERO)[..., None].permute(0, 3, 1, 2)
        for index in range(layers):
            values = self._layer(index, values)
        return values

    def finish(self, values: Tensor, layers: int) -> Tensor:
        """The outputs, from what the first `layers` gave for one window each."""
        for index in range(layers, len(self.widths)):
            values = self._layer(index, values)
        return functional.linear(values.flatten(1).float(), *self._output(self.head, len(self.widths)))

    def gate_scores(self, features: Tensor) -> Tensor:
        """For (..., channels) features of a scan's trunk."""
        assert self.gate
        weights, biases = self._output(self.gate, self.design.trunk_layers)
        return (features @ weights[0].to(features.dtype)).float() + biases[0]

    def _layer(self, index: int, values: Tensor) -> Tensor:
        # The first layer's input is normalised already, and batch statistics there would cost a sixth of the time.
        folded = self.is_rounding or index == 0 or not self.kernels[index].requires_grad
        kernel, bias = self._folded(index) if folded else (self.kernels[index], None)
        kernel, bias = kernel.to(values.dtype), None if bias is None else bias.to(values.dtype)
        shape, stride = self.design.kernel_shape(index), self.design.layers[index][1]
        if shape[1] == values.shape[2]:
            values = functional.linear(values.permute(0, 2, 3, 1).flatten(1), kernel, bias)[:, :, None, None]
        else:
            strides = (stride * shape[1] // shape[2], stride)
            values = functional.conv2d(values, kernel.view(shape).permute(0, 3, 1, 2), bias, strides)
            values = values.contiguous(memory_format=torch.channels_last)
        if self.is_rounding:
            values = functional.hardtanh(values, 0, 255)
            values.data.round_()  # unseen by the gradient
            return values
        values = functional.relu(values if folded else self.norms[index](values), inplace=True)
        if self._peaks is not None:
            self._peaks.append(values.amax(dim=(0, 2, 3)))
        return values

    def _units_before(self, index: int) -> Tensor:
        if index == 0:
            return torch.tensor([INPUT_UNIT])
        return (
            torch.split(self.units, self.widths)[index - 1] if self.is_rounding else torch.ones(self.widths[index - 1])
        )

    def _folded(self, index: int) -> tuple[Tensor, Tensor]:
        """A layer's kernel and bias with its norm's running statistics, and the units on both sides, worked in."""
        norm = self.norms[index]
        assert isinstance(norm, nn.BatchNorm2d) and norm.running_var is not None and norm.running_mean is not None
        gain = norm.weight / (norm.running_var + norm.eps).sqrt()
        after = self._units_before(index + 1)
        kernel = (self.kernels[index].view(self.design.kernel_shape(index)) * self._units_before(index)).flatten(1)
        return self._held(kernel * (gain / after)[:, None]), (norm.bias - norm.running_mean * gain) / after

    def _output(self, layer: nn.Linear, index: int) -> tuple[Tensor, Tensor]:
        return self._held(layer.weight * self._units_before(index) * OUTPUT_UNITS[:, None]), layer.bias * OUTPUT_UNITS

    def _held(self, kernel: Tensor) -> Tensor:
        """As the engine will hold it. The gradient passes through the rounding."""
        if not self.is_rounding:
            return kernel
        steps = _weight_steps(kernel.detach())[:, None]
        return kernel + ((kernel / steps).round() * steps - kernel).detach()

    @torch.no_grad()
    def start_rounding(self, run: Callable[[], object]) -> None:
        """Each channel's range is taken from what `run()`, which calls the network once, brings out of it."""
        self.eval()
        self._peaks = []
        run()
        self.units = torch.cat([peaks.clamp(min=float(peaks.max()) / 8 + 1e-6) / 255 for peaks in self._peaks])
        self._peaks = None
        self.train()

    def save(self, path: Path) -> None:
        """Half precision is far finer than the int8 that follows."""
        state = self.state_dict().items()
        arrays: dict[str, Any] = {key: (value.half() if value.ndim == 2 else value).numpy() for key, value in state}
        with replacing(path) as temporary, temporary.open("wb") as file:
            np.savez_compressed(file, **arrays)

    def load(self, path: Path) -> None:
        with np.load(path) as arrays:
            self.load_state_dict({key: torch.from_numpy(arrays[key]) for key in arrays})

    @torch.no_grad()
    def start_from(self, path: Path) -> None:
        """Takes over a network that may be narrower, or blind to colour, and computes the same at first."""
        with np.load(path) as arrays:
            given = {key: torch.from_numpy(arrays[key]).float() for key in arrays if key != "units"}
        for key, own in self.state_dict().items():
            if key not in given or own.ndim == 0:
                continue
            old = given[key]
            if key == "kernels.0" and old.shape[1] < own.shape[1]:
                old = functional.pad(old.view(len(old), 2, -1), (0, own.shape[1] // 2 - old.shape[1] // 2)).flatten(1)
            elif key.startswith("kernels"):
                taps = own.shape[1] // self.design.kernel_shape(int(key.partition(".")[2]))[3]
                own, old = own.view(len(own), taps, -1), old.view(len(old), taps, -1)
            own[: len(old)] = 0
            own[tuple(slice(length) for length in old.shape)] = old

    @torch.no_grad()
    def stage(self) -> Stage:
        """The engine's stage, with no cutoffs yet."""
        design, count = self.design, len(self.widths)
        arrays = {"strides": np.array([stride for _, stride, _ in design.layers] + [1], np.uint8)}
        for index in range(count):
            arrays |= _int8_layer(index, *self._folded(index), design.kernel_shape(index), 0 if index else INPUT_ZERO)
        arrays |= _int8_layer(count, *self._output(self.head, count), (OUTPUTS, 1, 1, -1))
        if self.gate:
            arrays |= _int8_layer("_gate", *self._output(self.gate, design.trunk_layers), (OUTPUTS, 1, 1, -1))
            scales = {"face_cells": SCAN_FACE_CELLS, "first_scale": 2**0.5, "scale_step": 2}
            cutoffs = {"gate_cutoff": -1000, "cutoff": -1000, "leniency": 2}
            return Stage("dense", design.name, {"trunk_layers": design.trunk_layers, **scales, **cutoffs}, arrays)
        patch = {"patch_size": design.patch_size, "context": design.context, "landmarks": int(design.landmarks)}
        scoring = {"cutoff": -1000, "leniency": 1, "carry": 0, "doubt_low": 0, "doubt_high": 0}
        return Stage("colour-network", design.name, patch | scoring, arrays)


def _blank_output(inputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, OUTPUTS)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def _weight_steps(kernel: Tensor) -> Tensor:
    return (kernel.abs().amax(dim=1) / LARGEST_WEIGHT).clamp(min=1e-7)


def _int8_layer(
    suffix: int | str, kernel: Tensor, biases: Tensor, shape: tuple[int, ...], input_zero: int = 0
) -> dict[str, NDArray[Any]]:
    steps = torch.maximum(_weight_steps(kernel), biases.abs() / 1e8)
    rounded = (kernel / steps[:, None]).round()
    return {
        f"weights{suffix}": rounded.to(torch.int8).view(shape).numpy(),
        f"biases{suffix}": ((biases / steps).round() - input_zero * rounded.sum(dim=1)).int().numpy(),
        f"scales{suffix}": steps.clamp(max=1).numpy(),
    }
