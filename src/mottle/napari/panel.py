"""The one panel: segment, paint, apply and save."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import napari
import numpy as np
from napari.layers import Layer
from qtpy import QtWidgets
from qtpy.QtCore import QTimer

from mottle.api.result import Result
from mottle.api.workbench import Workbench, holds_results, painted_labels
from mottle.core.image import Image
from mottle.core.validation import MAX_PHASES
from mottle.napari import layers
from mottle.napari.jobs import JobBar, plain_label
from mottle.napari.phase_list import PhaseList
from mottle.report.notation import percentages
from mottle.report.verdict import opening

_VERDICT_COLOURS = {"sound": "#1b7f4b", "check": "#9a6700", "unreliable": "#b42318"}
_SETTLE = 20  # milliseconds: a stroke fires several events, which need only one preview
_BRUSH = 7  # pixels


class Panel(QtWidgets.QScrollArea):
    """It only moves values between napari and a `Workbench`."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self.viewer, self.jobs = napari_viewer, JobBar()
        self.bench: Workbench | None = None
        self._benches: dict[Image, tuple[Workbench, dict[int, str]]] = {}
        self._previewed: tuple[Any, ...] = ()
        self._segmented: np.ndarray | None = None  # the strokes behind the result
        self._timer = QTimer(self, singleShot=True, interval=_SETTLE, timeout=self._preview)
        self._build()
        for event in self.viewer.layers.events.inserted, self.viewer.layers.events.removed:
            event.connect(self._list_images)
        for event in self.viewer.dims.events.current_step, self.viewer.dims.events.order:
            event.connect(self._ask_for_preview)
        self.jobs.idle.connect(self._ask_for_preview)
        self._list_images()

    def _build(self) -> None:
        self.images, self.readings, self.phases = QtWidgets.QComboBox(), QtWidgets.QComboBox(), PhaseList()
        for box in self.images, self.readings:
            box.setSizeAdjustPolicy(QtWidgets.QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.count = QtWidgets.QSpinBox(minimum=1, maximum=MAX_PHASES, specialValueText="Find out")
        self.dinov2, self.need = QtWidgets.QCheckBox("Use DINOv2 features"), QtWidgets.QCheckBox("Show where to paint")
        self.dinov2.setToolTip(
            "A pretrained network, for phases that differ in pattern or shape. It is slower to start."
        )
        self.verdict, self.fractions, self.warnings = plain_label(), plain_label(), plain_label()
        actions = {
            "Add a phase": self._add_phase,
            "Segment": self.segment,
            "Save…": self._ask_to_save,
            "Apply to a folder…": self._ask_to_apply,
        }
        self.buttons = {text: QtWidgets.QPushButton(text, clicked=action) for text, action in actions.items()}
        self.setWidget(QtWidgets.QWidget())
        self.setWidgetResizable(True)
        self.setMinimumWidth(310)
        column, form = QtWidgets.QVBoxLayout(self.widget()), QtWidgets.QFormLayout()
        column.addLayout(form)
        column.addStretch()
        form.addRow("Image", self.images)
        form.addRow("Phases", self.count)
        form.addRow(plain_label("Segment unaided, or click a phase and paint a few strokes of each."))
        add, segment, save, apply = self.buttons.values()
        for widget in self.phases, add, self.need, self.dinov2, segment, self.jobs, self.verdict, self.fractions:
            form.addRow(widget)
        form.addRow(self.readings)
        form.addRow(save, apply)
        form.addRow(self.warnings)
        self.images.activated.connect(self._select_image)
        self.readings.activated.connect(lambda row: self.choose(row + 1))
        self.phases.itemClicked.connect(lambda item: self.take_brush(self.phases.row(item) + 1))
        self.phases.itemChanged.connect(self._show_result)
        self.dinov2.toggled.connect(self._ask_for_preview)
        self.need.toggled.connect(self._show_need)

    def segment(self) -> None:
        """From the strokes if there are any, and otherwise unaided."""
        self._select_image()  # its scale may have been corrected
        if self.bench:
            strokes, phases = self._strokes(), self.count.value() if self.count.value() > 1 else None
            job = partial(self.bench.segment, phases, strokes, self.phases.names, self._features())
            self._run(job, partial(self._segmented_from, strokes))

    def choose(self, reading: int) -> None:
        if self.bench:
            self._run(
                partial(self.bench.choose, reading, self.phases.names), partial(self._segmented_from, self._segmented)
            )

    def take_brush(self, label: int) -> None:
        if self.bench:
            layer = self._layer(layers.STROKES) or self._set(layers.STROKES, np.zeros(self.bench.image.shape, np.uint8))
            self._watch(layer)
            layer.selected_label, layer.mode, layer.visible = label, "paint", True
            self.viewer.layers.selection.active = layer
            self._ask_for_preview()

    def save(self, folder: Path, overwrite: bool = False) -> None:
        if self.bench:
            job = partial(self.bench.save, folder, self._segmented, self.phases.names, overwrite)
            self._run(job, lambda _: self.jobs.status.setText(f"Saved in {folder}; open report.html there."))

    def apply_to_folder(self, folder: Path, out: Path, overwrite: bool = False) -> None:
        def done(outcome: tuple[list[Result], dict[Path, str]]) -> None:
            left_out = "".join(f"\nLeft out {path.name}: {cause}" for path, cause in outcome[1].items())
            heading = opening(outcome[0], audited=False)["heading"]
            self.jobs.status.setText(f"Saved {len(outcome[0])} result(s) in {out}. {heading}.{left_out}")

        if self.bench:
            self._run(partial(self.bench.apply_to_folder, folder, out, self.phases.names, overwrite), done)

    def _run(self, job: Callable[..., Any], then: Callable[[Any], None]) -> None:
        """An answer that comes when another image has been chosen is not shown."""
        bench = self.bench
        self.jobs.run(job, lambda outcome: then(outcome) if self.bench is bench else None)

    def _list_images(self, event: Any = None) -> None:
        sources = [layer for layer in self.viewer.layers if layers.is_source(layer)]
        current = self.images.currentData()
        if event is not None and event.value in sources:
            current = event.value
        self.images.clear()
        for layer in sources:
            self.images.addItem(layer.name, layer)
        self.images.setCurrentIndex(sources.index(current) if current in sources else len(sources) - 1)
        shown = [layer.metadata.get(layers.IMAGE) for layer in sources]
        self._benches = {image: kept for image, kept in self._benches.items() if image in shown}
        self._select_image()
        if event is not None and event.type == "inserted" and event.value is self._layer(layers.STROKES):
            self._adopt_strokes()

    def _select_image(self) -> None:
        layer = self.images.currentData()
        before, image = (None, None) if layer is None else (layer.metadata.get(layers.IMAGE), layers.image_of(layer))
        if self.bench and self.bench.image is image:
            return
        if image is not None and self.bench and self.bench.image is before and before.shape == image.shape:
            self._benches[image] = Workbench(image, None, self.bench.corrections), self.phases.names
            for other in self.viewer.layers:
                if other.metadata.get(layers.IMAGE) is before:
                    other.metadata[layers.IMAGE], other.scale, other.units = image, layer.scale, layer.units
        if self.bench and self.bench.image in self._benches:
            self._benches[self.bench.image] = self.bench, self.phases.names
        names: dict[int, str] = {}
        self.bench, self._previewed, self._segmented = None, (), None
        if image is not None:
            result = layer.metadata.get(layers.RESULT)
            fresh = (
                Workbench(image, result, layer.metadata.get(layers.CORRECTIONS)),
                {phase.label: phase.name for phase in result.phases} if result else {},
            )
            self.bench, names = self._benches.setdefault(image, fresh)
        self.phases.show_names(names)
        self.jobs.status.clear()
        self._adopt_strokes()
        self._show_result()

    def _adopt_strokes(self) -> None:
        """Those of a saved result need no preview until they change."""
        if (layer := self._layer(layers.STROKES)) is not None:
            self._watch(layer)
            if self.bench and self.bench.result and layer.data.any():
                self._segmented = self._strokes()

    def _watch(self, strokes: Layer) -> None:
        strokes.events.paint.connect(self._ask_for_preview)
        strokes.events.set_data.connect(self._ask_for_preview)  # as after an undo

    def _add_phase(self) -> None:
        self.phases.extend(min(self.phases.count() + 1, MAX_PHASES))
        self.phases.setCurrentRow(self.phases.count() - 1)
        self.take_brush(self.phases.count())

    def _ask_for_preview(self, *_: Any) -> None:
        self._timer.start()

    def _preview(self) -> None:
        """When a job ends this is asked again, so the latest strokes are always answered."""
        if self.jobs.busy or not self.bench or (strokes := self._strokes()) is None:
            return
        index, axis = self._slice()
        state = self._features(), index, axis, strokes
        unchanged = self._previewed[:3] == state[:3] and np.array_equal(self._previewed[3], strokes)
        if self._segmented is not None and np.array_equal(self._segmented, strokes):
            self._previewed = ()
            self._show_preview(None, None)
        elif not unchanged:
            self._previewed = state
            self.phases.extend(min(max(painted_labels(strokes), default=0), MAX_PHASES))
            place = ... if index is None else (*[slice(None)] * axis, index)
            self._run(partial(self.bench.preview, strokes, *state[:3]), partial(self._show_preview, place))

    def _show_preview(self, place: Any, found: tuple[np.ndarray, np.ndarray] | None) -> None:
        assert self.bench
        for role, values in zip((layers.PREVIEW, layers.NEED), found or (), strict=False):
            data = np.zeros(self.bench.image.shape, values.dtype)
            data[place] = values
            layer = self._set(role, data)
            if role == layers.NEED:  # only the neediest tenth lights up
                low = max(float(np.quantile(values[::4, ::4], 0.9)), 0.1)
                layer.contrast_limits = low, max(float(values.max()), low + 0.1)
        self._show_layers(previewing=found is not None)

    def _show_layers(self, previewing: bool) -> None:
        wanted = {
            layers.PHASES: not previewing,
            layers.PREVIEW: previewing,
            layers.NEED: previewing and self.need.isChecked(),
        }
        for role, visible in wanted.items():
            if (layer := self._layer(role)) is not None and layer.visible != visible:
                layer.visible = visible
        self._show_result()

    def _show_need(self) -> None:
        preview = self._layer(layers.PREVIEW)
        self._show_layers(previewing=preview is not None and preview.visible)

    def _segmented_from(self, strokes: np.ndarray | None, result: Result) -> None:
        self._segmented = strokes
        self.phases.extend(max(phase.label for phase in result.phases))
        self._set(layers.PHASES, result.labels)
        self._show_layers(previewing=False)

    def _show_result(self, *_: Any) -> None:
        """Numbers are shown, and can be saved, only while they are those of the map on show."""
        preview = self._layer(layers.PREVIEW)
        previewing = preview is not None and preview.visible
        result = self.bench.result if self.bench and not previewing else None
        verdict: dict[str, Any] = (
            opening([result], audited=False) if result else {"word": "", "heading": "", "reasons": [], "notes": []}
        )
        colour = _VERDICT_COLOURS.get(verdict["word"], "transparent")
        self.verdict.setStyleSheet(f"background: {colour}; font-weight: bold; padding: 4px")
        self.verdict.setText("Preview. Segment gives the numbers." if previewing else verdict["heading"])
        rows = zip(result.phases, percentages(result.fractions), strict=True) if result else ()
        lines = [f"{self.phases.names.get(phase.label, phase.name)}: {share}" for phase, share in rows]
        self.fractions.setText("\n".join(["Fractions in %, with 95% intervals", *lines] if lines else []))
        self.warnings.setText("\n\n".join(text for _, text in verdict["reasons"] + verdict["notes"]))
        rivals = self.bench.unaided.readings if result and self.bench and self.bench.unaided else ()
        self.readings.clear()
        for n, reading in enumerate(rivals, 1):
            shares = " / ".join(f"{100 * share:.0f}" for share in reading.fractions)
            self.readings.addItem(f"Reading {n}, chance {reading.weight:.0%}: {shares}")
        self.readings.setCurrentIndex(result.settings.get("reading", 1) - 1 if result else -1)
        self.readings.setVisible(bool(rivals))
        for text, button in self.buttons.items():
            button.setEnabled(result is not None if text.endswith("…") else self.bench is not None)

    def _ask_to_save(self) -> None:
        if target := self._ask_for_target():
            self.save(*target)

    def _ask_to_apply(self) -> None:
        folder = QtWidgets.QFileDialog.getExistingDirectory(self, "The folder of images")
        if folder and (target := self._ask_for_target()):
            self.apply_to_folder(Path(folder), *target)

    def _ask_for_target(self) -> tuple[Path, bool] | None:
        """A folder, and whether the user lets its results be replaced."""
        if not (folder := QtWidgets.QFileDialog.getExistingDirectory(self, "The folder for the results")):
            return None
        if not holds_results(Path(folder)):
            return Path(folder), False
        answer = QtWidgets.QMessageBox.question(self, "mottle", "This folder holds results. Replace them?")
        return (Path(folder), True) if answer == QtWidgets.QMessageBox.StandardButton.Yes else None

    def _layer(self, role: str) -> Layer | None:
        wanted = {layers.ROLE: role, layers.IMAGE: self.bench and self.bench.image}
        return next((x for x in self.viewer.layers if all(x.metadata.get(k) == v for k, v in wanted.items())), None)

    def _set(self, role: str, data: Any) -> Layer:
        """A new layer goes under the strokes, and leaves the brush in the user's hand."""
        if (layer := self._layer(role)) is not None:
            layer.data = data
            return layer
        assert self.bench
        source, strokes = self.images.currentData(), self._layer(layers.STROKES)
        active = self.viewer.layers.selection.active
        layer = Layer.create(*layers.overlay(self.bench.image, role, data))
        for name in "scale", "translate", "rotate", "affine", "units":
            setattr(layer, name, getattr(source, name))
        if role == layers.STROKES:
            layer.brush_size = _BRUSH
        self.viewer.layers.insert(
            len(self.viewer.layers) if strokes is None else self.viewer.layers.index(strokes), layer
        )
        self.viewer.layers.selection.active = active
        return layer

    def _strokes(self) -> np.ndarray | None:
        """A copy, since the user may paint on while a job reads it."""
        return None if (layer := self._layer(layers.STROKES)) is None else np.array(layer.data)

    def _features(self) -> str | None:
        return "dinov2" if self.dinov2.isChecked() else None

    def _slice(self) -> tuple[int | None, int]:
        """The index and axis of the slice on show, if the image is a volume."""
        source, dims = self.images.currentData(), self.viewer.dims
        if source.ndim == 2:
            return None, 0
        axis = next(axis - (dims.ndim - 3) for axis in dims.order if axis >= dims.ndim - 3)
        return int(np.clip(round(source.world_to_data(dims.point)[axis]), 0, source.data.shape[axis] - 1)), axis
