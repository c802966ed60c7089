"""Validation, once at the front, of what every kind of segmentation takes."""

import operator
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.core.records import Notice

MAX_PHASES = 32
MAX_CHANNELS = 32
METRES = {"nm": 1e-9, "um": 1e-6, "mm": 1e-3, "m": 1.0}

Seed = int | np.random.Generator | np.random.SeedSequence | None


def whole_number(value: Any, name: str, low: int, high: int | None = None) -> int:
    """`value` as an int within its bounds."""
    wanted = f"of at least {low}" if high is None else f"from {low} to {high}"
    refusal = InputError(f"{name} must be a whole number {wanted}, not {value!r}.")
    try:
        number = operator.index(value)
    except TypeError:
        raise refusal from None
    if isinstance(value, bool) or number < low or (high is not None and number > high):
        raise refusal
    return number


def index_within(value: Any, name: str, count: int) -> int:
    """An axis or a place among `count`, from 0. A negative one counts from the end."""
    return whole_number(value, name, -count, count - 1) % count


def thread_count(threads: int | None) -> int:
    """The number of threads to use: by default one for each core that this process may run on."""
    if threads is not None:
        return whole_number(threads, "threads", 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def seed_of(rng: Seed) -> int:
    """One integer that reproduces the run when it is given back as `rng`."""
    if rng is None or isinstance(rng, np.random.Generator | np.random.SeedSequence):
        return int(np.random.default_rng(rng).integers(2**53))
    return whole_number(rng, "The seed", 0)


def numeric(values: Any, name: str) -> np.ndarray:
    """`values` as an array of real numbers."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} is not a rectangular array of numbers.") from None
    if array.dtype.kind not in "buif":
        hint = "; open a file with mottle.read_image first" if isinstance(values, str | os.PathLike) else ""
        raise InputError(f"{name} must hold real numbers, not {array.dtype}{hint}.")
    return array


def one_each(values: Any, count: int, name: str) -> list[Any]:
    """A keyword of a joint run as a list with an entry, perhaps None, for each image."""
    if values is None:
        return [None] * count
    if not isinstance(values, Sequence) or len(values) != count:
        raise InputError(f"{name} must be a list with one entry for each of the {count} images.")
    return list(values)


def as_images(images: Any, mask: Any, spacing: ArrayLike | None, channel_axis: int | None) -> list[Image]:
    """The images of a joint run, each as `as_image` gives it."""
    if not isinstance(images, Sequence) or isinstance(images, str) or not images:
        raise InputError("The images must be given as a list of at least one.")
    masks = one_each(mask, len(images), "mask")
    found = [as_image(image, within, spacing, channel_axis) for image, within in zip(images, masks, strict=True)]
    if len({len(image.shape) for image in found}) > 1:
        raise InputError("2D images and 3D volumes cannot be segmented together.")
    if len(counts := {len(image.channels) for image in found}) > 1:
        raise InputError(f"Images that are segmented together need the same channels, but these have {sorted(counts)}.")
    return found


def with_checked_axes(image: Image, channel_axis: int | None) -> Image:
    """With its channel axis, or else this one, counted from 0. No pixel is read."""
    axis, shape = image.channel_axis if channel_axis is None else channel_axis, image.data.shape
    image = replace(image, channel_axis=None if axis is None else index_within(axis, "channel_axis", len(shape)))
    if len(image.shape) not in (2, 3) or 0 in shape:
        raise InputError(f"The image must have 2 or 3 spatial axes, none empty, but its shape is {shape}.")
    return image


def as_image(source: Any, mask: Any = None, spacing: ArrayLike | None = None, channel_axis: int | None = None) -> Image:
    """A checked `Image` whose mask is never None and leaves out NaN and infinity. Keywords override the source."""
    image = source if isinstance(source, Image) else Image(source)
    hidden = np.ma.getmaskarray(image.data) if np.ma.is_masked(image.data) else None
    image = with_checked_axes(replace(image, data=numeric(image.data, "The image")), channel_axis)
    if len(image.channels) > MAX_CHANNELS:
        raise InputError(f"The image has {len(image.channels)} channels, and the limit is {MAX_CHANNELS}.")

    usable = np.ones(image.shape, bool)
    for given in image.mask, mask:
        if given is not None:
            usable &= np.nan_to_num(spatial_array(given, image.shape, "The mask")) != 0
    if hidden is not None:
        usable &= ~replace(image, data=hidden).channels.any(0)
    if not usable.any():
        raise InputError("The mask leaves no pixel to segment.")
    notices = image.notices
    if image.data.dtype.kind == "f" and (missing := usable & ~np.isfinite(image.channels).all(0)).any():
        usable &= ~missing
        notices += (Notice("not-finite", f"{missing.sum()} pixels are NaN or infinite; they have label 0."),)
        if not usable.any():
            raise InputError("Every pixel of the image is NaN or infinite.")
    steps = as_spacing(image.spacing if spacing is None else spacing, len(image.shape))
    return replace(image, mask=usable, spacing=steps, notices=notices)


def as_scribbles(scribbles: Any, shape: tuple[int, ...]) -> np.ndarray:
    """Painted labels as uint8, with 0 for unpainted."""
    painted = spatial_array(scribbles, shape, "The scribble image")
    stray = ~((painted >= 0) & (painted <= 255) & (painted == np.round(painted)))
    if stray.any():
        raise InputError(f"Scribbles must be whole numbers from 0 to 255, but one is {painted[stray][0]}.")
    return painted.astype(np.uint8)


def pixel_size_notices(image: Image, model: Mapping[str, Any]) -> tuple[Notice, ...]:
    """A stored model is in pixels, so it suits images of its own pixel size only."""
    spacing, unit = as_spacing(model.get("spacing"), len(image.shape)), str(model.get("unit"))
    if not (image.spacing and spacing and image.unit in METRES and unit in METRES):
        return ()
    if np.allclose(np.divide(image.spacing, spacing) * METRES[image.unit] / METRES[unit], 1, rtol=0.1):
        return ()
    return (Notice("other-pixel-size", "This image's pixel size is not the one that the model was learned at."),)


def stored_array(values: Any, *shape: int) -> np.ndarray:
    """An entry of a stored model as finite numbers of this shape, in which -1 is any length."""
    array = np.array(values, float)
    if array.ndim != len(shape) or any(want not in (-1, got) for want, got in zip(shape, array.shape, strict=True)):
        raise ValueError(f"an array has shape {array.shape}, which does not fit the rest.")
    if not np.isfinite(array).all():
        raise ValueError("an array holds something other than finite numbers.")
    return array


def spatial_array(values: Any, shape: tuple[int, ...], name: str) -> np.ndarray:
    """An array or an `Image` with a value for each pixel."""
    array = numeric(values.data if isinstance(values, Image) else values, name)
    if array.shape != shape:
        raise InputError(f"{name} has shape {array.shape}, but the image has shape {shape}.")
    return array


def as_spacing(spacing: ArrayLike | None, ndim: int) -> tuple[float, ...] | None:
    if spacing is None:
        return None
    steps = numeric(spacing, "spacing").astype(float)
    if steps.shape not in ((), (1,), (ndim,)) or not np.all(np.isfinite(steps) & (steps > 0)):
        raise InputError(f"spacing must be one positive number, or one for each of the {ndim} axes, not {spacing!r}.")
    return tuple(np.broadcast_to(steps, ndim).tolist())


def chosen(choice: str | Iterable[str], known: Collection[str], default: Iterable[str], noun: str) -> tuple[str, ...]:
    """Those of `known` that a list or a text with commas names. It may also hold "default", "all" and "none"."""
    words = choice if isinstance(choice, Iterable) and not isinstance(choice, str) else str(choice).split(",")
    groups = {name: [name] for name in known} | {"default": list(default), "all": list(known), "none": []}
    wanted: set[str] = set()
    for word in words:
        if (name := str(word).strip().lower().replace("-", "_")) not in groups:
            raise InputError(f"There is no {noun} named {word!r}; choose from {', '.join(groups)}.")
        wanted.update(groups[name])
    return tuple(name for name in known if name in wanted)
