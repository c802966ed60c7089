"""`mottle view`."""

import os
import sys

from mottle.cli.options import Inputs
from mottle.core.errors import InputError


def command(inputs: Inputs) -> None:
    """Open images, or a folder of results, in napari, to segment and paint them."""
    from dataclasses import replace

    from mottle.api.workbench import Work, holds_results, open_saved
    from mottle.cli.inputs import open_inputs
    from mottle.core.validation import as_image
    from mottle.io.extras import require_extra

    require_extra("`mottle view` needs napari", "napari", "qtpy", extra="napari")
    # Without a screen Qt aborts the process, with advice to reinstall it.
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise InputError("`mottle view` needs a screen, and there is none here; use `mottle segment --scribbles`.")
    works = [work for path in inputs.images if holds_results(path) for work in open_saved(path)]
    if paths := [path for path in inputs.images if not holds_results(path)]:
        opened = open_inputs(replace(inputs, images=paths))
        for n, image in enumerate(opened.images):
            masked = as_image(image, opened.masks[n]) if opened.masks else image
            works.append(Work(masked, None, opened.scribbles[n] if opened.scribbles else None))

    import napari

    from mottle.napari.window import show

    show(works, napari.Viewer(title="mottle"))
    napari.run()
