"""The audit's panel. It marks one point at a time in the plain image, and one key answers."""

from functools import partial
from pathlib import Path
from typing import Any, cast

import napari
import numpy as np
from napari.layers import Layer, Points
from qtpy import QtWidgets
from qtpy.QtGui import QKeySequence

from mottle.api.audit_session import AuditSession
from mottle.api.result import Result
from mottle.api.workbench import Work
from mottle.core.errors import InputError
from mottle.napari import layers
from mottle.napari.jobs import JobBar, plain_label
from mottle.report.audit_page import answer_keys, outlook
from mottle.report.notation import percentages
from mottle.result.audit.audit import CANNOT_TELL

_ZOOM = 12  # dots on the screen for a pixel


class AuditPanel(QtWidgets.QWidget):
    """It only moves values between napari and an `AuditSession`. Other layers are hidden, as they may show the map."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self.viewer, self.jobs = napari_viewer, JobBar()
        self.session: AuditSession | None = None
        self._hidden: list[Layer] = []
        self._layers: list[Layer] = []  # the image on show, and then the mark
        self._image: int | None = None
        self.images = QtWidgets.QLineEdit("*", toolTip="The specimen's images, as in annealed*")
        self.open = QtWidgets.QPushButton("Audit a saved result…", clicked=self._ask_for_folder)
        self.done = QtWidgets.QPushButton("Finish and update the report", clicked=self.finish, enabled=False)
        self.estimates, self.keys = plain_label(), QtWidgets.QVBoxLayout()
        form = QtWidgets.QFormLayout(self)
        form.addRow("Images", self.images)
        for part in self.open, self.keys, self.estimates, self.done, self.jobs:
            form.addRow(part)

    def start(self, folder: Path) -> None:
        images = self.images.text()
        self.jobs.run(lambda _: AuditSession(folder, images), self._begin)

    def finish(self) -> None:
        if (session := self.session) is not None:
            self._end()
            self.jobs.run(session.update, self.jobs.status.setText)

    def _begin(self, session: AuditSession) -> None:
        self.session, phases = session, session.audit.phases
        self._hidden = [layer for layer in self.viewer.layers if layer.visible]
        for layer in self._hidden:
            layer.visible = False
        for key, phase in zip(answer_keys(phases), phases, strict=True):
            self._add_key(key, phase.name, partial(session.answer, phase.label))
        self._add_key("0", "Cannot tell", partial(session.answer, CANNOT_TELL))
        self._add_key("Backspace", "Undo", session.undo)
        self._enable(auditing=True)
        self.done.setFocus()  # or the keys would be typed as names of images
        self._show()

    def _end(self) -> None:
        self.session = None
        self._clear_layers()
        for layer in self._hidden:
            layer.visible = True
        while item := self.keys.takeAt(0):
            item.widget().setParent(None)
        self._enable(auditing=False)

    def _enable(self, auditing: bool) -> None:
        self.images.setEnabled(not auditing)
        self.open.setEnabled(not auditing)
        self.done.setEnabled(auditing)

    def _add_key(self, key: str, text: str, action: Any) -> None:
        def act(*_: Any) -> None:
            try:
                action()
            except (InputError, OSError) as error:
                return self.jobs.status.setText(f"That was not saved. {error}")
            self._show()

        button = QtWidgets.QPushButton(f"{key}: {text.replace('&', '&&')}", clicked=act)
        shortcut = QtWidgets.QShortcut(QKeySequence(key), button)
        shortcut.setAutoRepeat(False)
        shortcut.activated.connect(act)
        self.keys.addWidget(button)

    def _show(self) -> None:
        assert self.session
        audit, point = self.session.audit, self.session.point
        if point.image != self._image or any(layer not in self.viewer.layers for layer in self._layers):
            self._show_image(point.image)
        mark, dims = self._layers[-1], self.viewer.dims
        mark.data, mark.selected_data = [point.position], set()
        place = np.multiply(point.position, mark.scale)
        dims.set_point(range(dims.ndim - len(place), dims.ndim), place)
        self.viewer.camera.center = [place[axis - dims.ndim] for axis in dims.displayed]
        shares = zip(audit.phases, percentages(audit.fractions), strict=True)
        lines = [
            f"{audit.answered} answered. Fractions in %, with 95% intervals:",
            *(f"{p.name}: {s}" for p, s in shares),
        ]
        self.estimates.setText("\n".join([*lines, outlook(audit)]))

    def _show_image(self, index: int) -> None:
        assert self.session
        self._clear_layers()
        image, role = cast(Result, self.session.audit.results[index]).image, {"metadata": {layers.ROLE: "audit"}}
        self._layers = [
            Layer.create(data, options | role, kind) for data, options, kind in layers.layers_of(Work(image))
        ]
        ring = {
            "size": 3,
            "face_color": "transparent",
            "border_color": "yellow",
            "border_width": 0.06,
            "name": "which phase?",
        }
        self._layers.append(Points(ndim=len(image.shape), **ring, **role, **layers.geometry(image)))
        for layer in self._layers:
            self.viewer.add_layer(layer)
        self.viewer.layers.selection.active = self._layers[0]  # for its contrast
        self._image, self.viewer.dims.ndisplay = index, 2
        self.viewer.camera.zoom = _ZOOM / self._layers[-1].scale[-1]

    def _clear_layers(self) -> None:
        for layer in self._layers:
            if layer in self.viewer.layers:
                self.viewer.layers.remove(layer)
        self._layers, self._image = [], None

    def _ask_for_folder(self) -> None:
        if folder := QtWidgets.QFileDialog.getExistingDirectory(self, "The folder of results"):
            self.start(Path(folder))
