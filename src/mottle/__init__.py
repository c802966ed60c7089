"""Phase maps and measurements, with error bars, from noisy images and volumes."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that `mottle --help` does not wait for NumPy and Numba.
_HOMES = {
    "Estimate": "records",
    "Image": "image",
    "InputError": "errors",
    "Notice": "records",
    "Options": "segmentation.options",
    "Phase": "records",
    "Result": "result",
    "VolumeResult": "volume_result",
    "apply": "api.reuse",
    "apply_jointly": "api.reuse",
    "compare": "api.comparison",
    "load": "loading",
    "pool": "api.comparison",
    "read_image": "io",
    "segment": "api.intensity",
    "segment_jointly": "api.intensity",
    "segment_texture": "api.texture",
    "segment_texture_jointly": "api.texture",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in ("gmrf", "potts"):
        return import_module(f"mottle.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'mottle' has no attribute {name!r}")
    return getattr(import_module(f"mottle.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
