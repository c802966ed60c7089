"""Reading beside the call that a script would make, and saving beside a plain write of as many bytes."""

import subprocess
import sys
import tempfile
import tracemalloc
from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np
import tifffile
from skimage import io

import mottle
from benchmarks.support import specimens
from benchmarks.support.timing import print_table, seconds
from mottle.saving.package import Package


def grey_levels(shape):
    rng = np.random.default_rng(0)
    tile = specimens.blobs(rng, [min(size, 128) for size in shape], 4)
    truth = np.tile(tile, [size // length for size, length in zip(shape, tile.shape, strict=True)])
    return (20_000 + 2000 * rng.standard_normal(shape, np.float32) + np.float32(8000) * truth).astype(np.uint16)


def read_slices(folder):
    return np.stack([io.imread(path) for path in sorted(folder.iterdir())])


def reading(folder):
    volume, picture = grey_levels((128, 512, 512)), grey_levels((2048, 2048))
    io.imsave(folder / "picture.png", (picture >> 8).astype(np.uint8))
    tifffile.imwrite(folder / "stack.tif", volume)
    nibabel.Nifti1Image(volume.T, np.eye(4)).to_filename(folder / "scan.nii.gz")
    (folder / "slices").mkdir()
    for index, plane in enumerate(volume):
        tifffile.imwrite(folder / "slices" / f"{index:04}.tif", plane, compression="lzw")
    for name, title, peer_name, peer in (
        ("picture.png", "PNG, 2048²", "scikit-image", io.imread),
        ("stack.tif", "TIFF stack, 128×512²", "scikit-image", io.imread),
        ("slices", "Folder of LZW slices, 128×512²", "scikit-image", read_slices),
        ("scan.nii.gz", "NIfTI, 128×512²", "nibabel", lambda path: np.asarray(nibabel.load(path).dataobj)),
    ):
        ours, theirs = (seconds(lambda r=read, n=name: r(folder / n)) for read in (mottle.read_image, peer))
        yield title, ours, peer_name, theirs


def tiled_result(shape):
    """Sampling is not what is timed here, so a small result is repeated."""
    small = mottle.segment(grey_levels([64] * len(shape)), 3, rng=0)
    repeats = [size // 64 for size in shape]
    arrays = {name: np.tile(getattr(small, name), repeats) for name in ("labels", "probabilities", "draws")}
    return replace(small, image=mottle.Image(np.tile(small.image.data, repeats), mask=arrays["labels"] > 0), **arrays)


def saving(folder, shape):
    package = Package.of([tiled_result(shape)])
    ours = seconds(lambda: package.write(folder, overwrite=True))
    written = bytes(sum(path.stat().st_size for path in folder.iterdir()))
    plain = seconds(lambda: (folder.parent / "plain").write_bytes(written))
    tracemalloc.start()
    package.write(folder, overwrite=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return (
        "×".join(map(str, shape)),
        len(written) // 10**6,
        ours,
        plain,
        peak / 1e6,
        seconds(lambda: mottle.load(folder)),
    )


def start_up(*words):
    return seconds(lambda: subprocess.run([sys.executable, "-m", "mottle", *words], check=True, capture_output=True))


def run():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print_table(["Reading", "mottle, s", "Peer", "Peer, s"], reading(folder))
        rows = (saving(folder / "result", shape) for shape in ((1024, 1024), (128, 256, 256)))
        print_table(["Saving", "MB", "mottle, s", "Plain write, s", "Extra memory, MB", "Loading, s"], rows)
        rows = [("--help", start_up("--help")), ("info picture.png", start_up("info", folder / "picture.png"))]
        print_table(["Command", "s"], rows)
