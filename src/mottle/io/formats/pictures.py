"""PNG, JPEG, BMP and PGM. Pillow's plugins are called directly: `Image.open` refuses mosaics over 179 megapixels."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import BmpImagePlugin, ExifTags, ImageFile, JpegImagePlugin, PngImagePlugin, PpmImagePlugin
from PIL import Image as Pillow

from mottle.core.errors import InputError
from mottle.io.formats.arrays import packed
from mottle.io.limits import DEFLATE_RATIO, check_holds
from mottle.io.source import Request, Source


def open_png(path: Path, request: Request) -> Source:
    """Pillow reads the header and palette indices; libpng reads the rest, since Pillow cuts colour to 8 bits."""
    with PngImagePlugin.PngImageFile(path) as file:
        source = _described(path, file)
        bands, transparent, frames = len(file.getbands()), "transparency" in file.info, file.n_frames
    if frames > 1:
        raise InputError(f"{path} is an animation of {frames} frames; save a volume as a TIFF or a folder of slices.")
    with path.open("rb") as stream:
        depth, colour_type = stream.read(26)[24:]
    bands = 2 if colour_type == 4 else bands
    check_holds(path, source.shape[0] * source.shape[1] * bands * depth // 8, DEFLATE_RATIO)
    if source.palette is not None:
        return source

    def read() -> np.ndarray:
        import imagecodecs

        return imagecodecs.png_decode(path.read_bytes())

    bands += transparent and bands in (1, 3)
    dtype = np.dtype(np.uint16 if depth == 16 else np.uint8)
    return replace(source, shape=(*source.shape[:2], bands), dtype=dtype, alpha=bands in (2, 4), read=read)


def open_jpeg(path: Path, request: Request) -> Source:
    """libjpeg would paint grey whatever a header claims beyond the data, but no block of 8 x 8 takes under a bit."""
    with JpegImagePlugin.JpegImageFile(path) as file:
        check_holds(path, file.height * file.width, 8 * 8 * 8)
        return replace(_described(path, file), lossy=True)


def open_bmp(path: Path, request: Request) -> Source:
    """A run of 255 pixels, the longest, takes two bytes."""
    with BmpImagePlugin.BmpImageFile(path) as file:
        check_holds(path, file.height * file.width, 128 if file.info["compression"] else 8)
        return _described(path, file)


def open_pgm(path: Path, request: Request) -> Source:
    """Binary values are read as stored: Pillow would stretch 12 bits to 16, and cut colour to 8."""
    with PpmImagePlugin.PpmImageFile(path) as file:
        check_holds(path, file.height * file.width, 8)
        source = replace(_described(path, file), format="PGM")
        codec, _, offset, arguments = file.tile[0]
    if codec != "ppm" or not isinstance(arguments, tuple):
        return source
    dtype = np.dtype(">u2" if arguments[-1] > 255 else np.uint8)
    return replace(packed(path, "PGM", source.shape, dtype, source.axes, offset), picture=True)


def _described(path: Path, file: ImageFile.ImageFile) -> Source:
    mode = {"1": "L", "CMYK": "RGB"}.get(file.mode, file.mode)
    plugin = type(file)

    def read() -> np.ndarray:
        with plugin(path) as opened:
            return np.array(opened if opened.mode == mode else opened.convert(mode))

    exif = Pillow.Exif()
    with suppress(SyntaxError):  # viewers show a picture whose Exif block is broken
        exif.load(file.info.get("exif", b""))
    palette = _palette(file) if mode == "P" else None
    return Source(
        format=str(file.format),
        shape=(file.height, file.width, Pillow.getmodebands(mode)),
        dtype=np.dtype({"I": np.uint16, "F": np.float32}.get(mode, np.uint8)),
        axes="YXS",
        read=read,
        palette=palette,
        # A reversed grey ramp is ImageJ's inverting look-up table.
        tinted=palette is not None and bool((np.arange(256)[::-1] == palette[:, :3].T).all()),
        alpha=mode in ("LA", "RGBA"),
        orientation=exif.get(ExifTags.Base.Orientation, 0),
        picture=True,
    )


def _palette(file: ImageFile.ImageFile) -> np.ndarray:
    assert file.palette is not None
    ramp = Pillow.frombytes("P", (256, 1), bytes(range(256)))
    ramp.putpalette(file.palette.palette, file.palette.rawmode or "RGB")
    if "transparency" not in file.info:
        return np.array(ramp.convert("RGB"))[0]
    ramp.info["transparency"] = file.info["transparency"]
    return np.array(ramp.convert("RGBA"))[0]
