"""The fitted model as plain values: what model.json holds and `apply` reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mottle.core.errors import InputError
from mottle.core.filters import MAX_WIDTH
from mottle.core.image import Image
from mottle.core.validation import MAX_PHASES
from mottle.gmrf import GMRF
from mottle.observation.noise import Correlation
from mottle.segmentation.model import Model, Prior
from mottle.segmentation.scan import Units

_MOST_CLASSES = 3 * MAX_PHASES
_LONGEST_OFFSET = 8
_LARGEST_SHELL = 48


@dataclass(frozen=True, eq=False)
class Fitted:
    """A model whose `owners` are rows of the result. A row that owns no class is a phase that was absent."""

    units: Units
    model: Model
    labels: tuple[int, ...]
    names: tuple[str, ...]

    def to_mapping(self) -> dict[str, Any]:
        model, correlation = self.model, self.model.correlation
        return {
            "kind": "intensity",
            "labels": list(self.labels),
            "names": list(self.names),
            "centre": self.units.centre.tolist(),
            "matrix": self.units.matrix.tolist(),
            "inverse": self.units.inverse.tolist(),
            **{name: getattr(model, name).tolist() for name in ("owners", "levels", "variances", "bias")},
            "shells": [[list(offset) for offset in shell] for shell in model.prior.shells],
            "weights": model.prior.weights.tolist(),
            "blur": list(model.blur),
            "prefilter": list(model.prefilter),
            "correlation": correlation and {**correlation.field.to_mapping(), "ceiling": correlation.ceiling},
            **{name: getattr(model, name) for name in ("slack", "by_phase", "tempering", "wander")},
        }

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any]) -> "Fitted":
        try:
            fitted = cls._read(mapping)
        except KeyError as missing:
            raise InputError(f"The model has no entry {missing}.") from None
        except (TypeError, ValueError, OverflowError) as fault:
            raise InputError(f"The model is damaged: {str(fault).rstrip('.')}.") from None
        return fitted

    @classmethod
    def _read(cls, mapping: Mapping[str, Any]) -> "Fitted":
        def entry(name: str, shape: Sequence[int | None], low: float = -1e300, high: float = 1e300) -> np.ndarray:
            values = np.array(mapping[name], float)
            fits = values.ndim == len(shape) and all(
                n in (None, own) for n, own in zip(shape, values.shape, strict=True)
            )
            if not (fits and values.size and np.all((values >= low) & (values <= high))):
                raise ValueError(f"'{name}' has the wrong shape or a value out of range")
            return values

        labels, matrix = entry("labels", [None], 1, 255).astype(int), entry("matrix", [None, None])
        owners, blur = entry("owners", [None], 0, len(labels) - 1).astype(int), entry("blur", [None], 0, MAX_WIDTH**2)
        names, shape = tuple(map(str, mapping["names"])), (len(owners), len(matrix))
        if len(names) != len(set(labels)) or len(names) != len(labels) or len(owners) > _MOST_CLASSES:
            raise ValueError("each phase needs one name and a label of its own")
        shells = tuple(tuple(tuple(map(int, offset)) for offset in shell) for shell in mapping["shells"])
        for shell in map(np.abs, shells):
            if (
                shell.shape[1:] != blur.shape
                or len(shell) > _LARGEST_SHELL
                or not np.all((shell.max(1) > 0) & (shell.max(1) <= _LONGEST_OFFSET))
            ):
                raise ValueError("'shells' holds an offset that is not to a nearby pixel")
        noise = mapping["correlation"]
        correlation = None if noise is None else Correlation(GMRF.from_mapping(noise), float(noise["ceiling"]))
        if correlation and not (correlation.field.ndim == len(blur) and 0 < correlation.ceiling < np.inf):
            raise ValueError("'correlation' does not suit the model")
        model = Model(
            levels=entry("levels", shape, -1e6, 1e6),
            variances=entry("variances", shape, 1e-20, 1e12),
            owners=owners,
            bias=entry("bias", owners.shape, -1e3, 1e3),
            prior=Prior(shells, entry("weights", [len(shells)], -1e3, 1e3)),
            blur=tuple(blur.tolist()),
            correlation=correlation,
            slack=float(entry("slack", [], 0, 1e12)),
            by_phase=bool(mapping["by_phase"]),
            tempering=None if mapping["tempering"] is None else float(entry("tempering", [], 1e-6, 1e3)),
            prefilter=tuple(entry("prefilter", blur.shape, 0, 100).tolist()) if mapping["prefilter"] else (),
            wander=float(entry("wander", [], -10, 10)),
        )
        return cls(
            Units(entry("centre", matrix.shape[1:]), matrix, entry("inverse", matrix.shape[::-1])),
            model,
            tuple(labels.tolist()),
            names,
        )

    def check_suits(self, image: Image) -> None:
        axes, channels = len(self.model.blur), len(self.units.centre)
        if (len(image.shape), len(image.channels)) != (axes, channels):
            raise InputError(
                f"The model is for {axes}D images of {channels} channel(s), "
                f"but this one is {len(image.shape)}D with {len(image.channels)}."
            )
