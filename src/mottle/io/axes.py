"""Which axis of a file is which, and the pixel size along each."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mottle.core.errors import InputError
from mottle.core.records import Notice
from mottle.core.validation import MAX_CHANNELS, as_spacing, index_within, whole_number
from mottle.io.calibration import PixelSize, required_unit
from mottle.io.source import Source


def squeezed(source: Source) -> Source:
    """Without axes of length one, but for the rows and columns."""
    kept = [index for index, size in enumerate(source.shape) if size > 1 or source.axes[index] in "YX"]
    if sum(source.shape[index] > 1 for index in kept if source.axes[index] in "ZYX") == 2:
        kept = [index for index in kept if source.shape[index] > 1]
    return source.at({index: 0 for index in range(len(source.shape)) if index not in kept})


def arranged(path: Path, source: Source, axes: str | None, channel_axis: int | None, frame: int | None) -> Source:
    """With 2 or 3 spatial axes and at most one of channels, as the file and the user's options say."""
    source = squeezed(source)
    if axes is not None or channel_axis is not None:
        letters = _relabelled(path, source, axes, channel_axis)
        # What was said of the old rows and columns does not hold for others.
        moved = any(old != new for old, new in zip(source.axes, letters, strict=True) if old in "YX")
        stale = ("placement", "orientation") if moved else ()
        metadata = {name: entry for name, entry in source.metadata.items() if name not in stale}
        source = replace(source.with_axes(letters), metadata=metadata)
    if frame is not None:
        source = _one_frame(path, source, frame)
    found, described = source.axes, f"{path} has shape {source.shape} and axes {source.axes}"
    if "T" in found:
        other = "C" if "Z" in found else "Z"
        raise InputError(
            f"{path} is {source.series} of {source.shape[found.index('T')]} frames; choose one, as in --frame 1, "
            f"or say what the axes are, as in --axes {found.replace('T', other)}."
        )
    channels = [size for letter, size in zip(found, source.shape, strict=True) if letter in "CS"]
    if len(found) - len(channels) not in (2, 3) or len(channels) > 1 or "Q" in found:
        raise InputError(f"{described}, which is not one image or volume; name its axes with --axes or --channel-axis.")
    if channels and channels[0] > MAX_CHANNELS:
        raise InputError(f"{described}, but the limit is {MAX_CHANNELS} channels; if they are slices, give --axes ZYX.")
    return source


def _relabelled(path: Path, source: Source, axes: str | None, channel_axis: int | None) -> str:
    count = len(source.shape)
    if axes is not None:
        axes = axes.upper()
        if len(axes) != count or len(set(axes)) != count or not set(axes) <= set("TZYXCS"):
            raise InputError(
                f"--axes needs one of the letters T, Z, Y, X and C for each axis of {path}, "
                f"whose shape is {source.shape}, not {axes!r}."
            )
    found = axes or source.axes
    if channel_axis is None:
        return found
    index = index_within(channel_axis, "channel_axis", count)
    if found[index] in "CS":
        return found
    others = found[:index] + found[index + 1 :]
    if found[index] in "ZYX" or "Q" in others:
        others = "ZYX"[4 - count :] if count in (3, 4) else others
    return others[:index] + "C" + others[index:]


def _one_frame(path: Path, source: Source, frame: int) -> Source:
    if "T" not in source.axes:
        raise InputError(f"--frame does not apply to {path}, which is not a time series.")
    index = source.axes.index("T")
    number = whole_number(frame, "frame", 1, source.shape[index])
    return source.at({index: number - 1})


def spacing_of(
    path: Path, found: PixelSize, axes: str, spacing: float | Sequence[float] | None, unit: str | None
) -> tuple[PixelSize, tuple[Notice, ...]]:
    """A step for each of the spatial `axes`, in their order, or for none. The user's options come first."""
    if steps := as_spacing(spacing, len(axes)):
        name, factor = (found.unit, 1.0) if unit is None else required_unit(unit)
        given = {axis: step * factor for axis, step in zip(axes, steps, strict=True)}
        assumed = Notice("unit-assumed", f"The spacing was taken to be in {name}, the unit of {path.name}.")
        return PixelSize(given, name, "the spacing option"), (assumed,) if unit is None and name else ()
    if not found.steps:
        if unit is not None:
            raise InputError(f"--unit needs --spacing, since {path} gives no pixel size.")
        return found, ()
    notices: tuple[Notice, ...] = ()
    if not set(axes) <= found.steps.keys():
        text = f"{path.name} gives no distance between slices, so the pixel width was used; --spacing sets another."
        notices = (Notice("spacing-assumed", text),)
    name, factor, origin = found.unit, 1.0, found.origin
    if unit is not None:
        name, factor = required_unit(unit)
        origin = f"{origin.partition(',')[0]}, and the unit option"
    return PixelSize({axis: found.steps.get(axis, found.steps["X"]) * factor for axis in axes}, name, origin), notices
