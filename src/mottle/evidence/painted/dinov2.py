"""The patch tokens of DINOv2 (Oquab and others, 2024), a vision transformer that was trained without labels."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.core.lattice import Window, at_pixels, boxes, sample_pixels
from mottle.core.progress import Progress
from mottle.core.units import Units
from mottle.evidence.painted.grid import PATCHES, Resolutions

MODEL, FOLDER_VARIABLE = "facebook/dinov2-small", "MOTTLE_DINOV2"
_TOKEN = 14  # pixels
_TILE, _MARGIN = 448, 32
_LAYERS = 6, 12  # the middle one sees texture, which carries over to other images, and the last one sees objects
_MEAN, _SD = 0.45, 0.225  # of the photographs that it was trained on


def load_network(folder: str | None) -> Any:
    """From a folder, from the one in the environment, or else from huggingface.co, which shows its progress."""
    folder = folder or os.environ.get(FOLDER_VARIABLE) or None
    if folder is not None and not Path(folder, "config.json").is_file():
        raise InputError(f"features must be 'dinov2', an array, or a folder that holds {MODEL}; {folder} is none.")
    if not (find_spec("torch") and find_spec("transformers")):
        remedy = 'In the folder of mottle\'s source, run: pip install ".[dinov2]"'
        raise InputError(f"The features 'dinov2' need PyTorch and transformers. {remedy}")
    return _loaded(folder)


@lru_cache(1)
def _loaded(folder: str | None) -> Any:
    from transformers import Dinov2Model

    try:
        return Dinov2Model.from_pretrained(folder or MODEL, use_safetensors=True).eval()
    except (OSError, RuntimeError, ValueError) as error:
        remedy = f"Connect to huggingface.co once, or copy its files to a folder and name that in {FOLDER_VARIABLE}."
        cause = f"{folder} does not hold all of {MODEL}." if folder else f"{MODEL} could not be downloaded. {remedy}"
        raise InputError(cause) from error


def display_of(images: Sequence[Image], standard: Units) -> Units:
    """Units in which the parts of one image run from 0 to 1: in three colours, or else as one grey."""
    rng = np.random.default_rng(0)
    sample = np.hstack([at_pixels(x.channels, sample_pixels(np.asarray(x.mask), 1 << 14, rng)) for x in images])
    low, high = np.quantile(sample.astype(float), [0.005, 0.995], axis=1)
    blend = np.eye(3) if len(low) == 3 else np.abs(standard.matrix[:1])
    return Units.within(np.array([low, high]), low, blend / ((blend @ (high - low)).max() or 1))


@dataclass(frozen=True, eq=False)
class Tokens:
    """For each tile of each slice, the patches that it gives and its views: (rows, columns, tokens (y, x, F)).

    `rows` and `columns` place the patches among the tokens. A volume is read a slab of one patch at a time.
    """

    shape: tuple[int, ...]
    tiles: list[tuple[Window, list[tuple[np.ndarray, np.ndarray, np.ndarray]]]]

    @classmethod
    def of(cls, network: Any, picture: np.ndarray, grid: Resolutions, progress: Progress) -> "Tokens":
        """`picture` is (1 or 3, *shape), from 0 to 1."""
        block = grid.pyramid.blocks[PATCHES]
        shape = grid.pyramid.shape(picture.shape[1:], PATCHES)
        parts = [(at, *box) for at in np.ndindex(shape[:-2]) for box in boxes(shape[-2:], _TILE // 4, _MARGIN // 4)]
        tiles = []
        for n, (at, outer, inner, core) in enumerate(parts):
            progress("Computing the features", n / len(parts))
            slab = picture[:, at[0] * block[0] : (at[0] + 1) * block[0]].mean(1) if at else picture
            pixels = slab[:, *(slice(s.start * b, s.stop * b) for s, b in zip(outer, block[-2:], strict=True))]
            centres = [(np.arange(s.start, s.stop) + 0.5) * b for s, b in zip(inner, block[-2:], strict=True)]
            # A second view, turned and moved by half a token, doubles the resolution and cancels much of the position.
            views = [
                (*((axis + shift) / _TOKEN - 0.5 for axis in centres), _tokens(network, pixels, shift, turned))
                for shift, turned in ((0, False), (_TOKEN // 2, True))
            ]
            tiles.append(((*at, *core), views))
        return cls(shape, tiles)  # type: ignore[arg-type]

    def sample(self, count: int) -> np.ndarray:
        """About so many tokens, (n, F)."""
        every = [tokens.reshape(-1, tokens.shape[-1]) for _, views in self.tiles for *_, tokens in views]
        return np.concatenate([rows[:: sum(map(len, every)) // count | 1] for rows in every], dtype=np.float32)

    def projected(self, axes: np.ndarray) -> np.ndarray:
        """On `axes`, (D, F), at the patches: (D, *shape)."""
        result = np.zeros((len(axes), *self.shape), np.float32)
        for place, views in self.tiles:
            for rows, columns, tokens in views:
                values = np.moveaxis(tokens.astype(np.float32) @ axes.T.astype(np.float32), -1, 0)
                result[:, *place] += _linear(rows, values.shape[1]) @ values @ _linear(columns, values.shape[2]).T
        return result / 2


def _tokens(network: Any, pixels: np.ndarray, shift: int, turned: bool) -> np.ndarray:
    import torch

    padded = np.pad(pixels, [(0, 0), *((shift, -(side + shift) % _TOKEN) for side in pixels.shape[1:])], "symmetric")
    padded = np.ascontiguousarray(np.rot90((padded - _MEAN) / _SD, 2 * turned, (1, 2)), np.float32)
    with torch.inference_mode():
        states = network(torch.from_numpy(padded).expand(1, 3, -1, -1), output_hidden_states=True).hidden_states
        tokens = np.hstack([network.layernorm(states[layer])[0, 1:].numpy() for layer in _LAYERS])
    return np.rot90(tokens.reshape(*(side // _TOKEN for side in padded.shape[1:]), -1), 2 * turned).astype(np.float16)


def _linear(places: np.ndarray, size: int) -> np.ndarray:
    """The matrix that interpolates `size` values at these places."""
    return np.maximum(1 - np.abs(places.clip(0, size - 1)[:, None] - np.arange(size)), 0).astype(np.float32)
