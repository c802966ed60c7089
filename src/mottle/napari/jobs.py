"""Work off the interface's thread, with its progress and a way to cancel it."""

from collections.abc import Callable
from threading import Event
from typing import Any

from napari.qt.threading import create_worker
from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QGridLayout, QLabel, QProgressBar, QPushButton, QWidget

from mottle.core.errors import InputError
from mottle.core.progress import Progress


class Cancelled(Exception):
    """Raised in a job, at its next report of progress."""


def plain_label(text: str = "") -> QLabel:
    """One that shows a user's names as text, and never as HTML."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label


class JobBar(QWidget):
    """Runs one job at a time. A job that is asked for meanwhile waits, in the place of any that was waiting."""

    advanced = Signal(str, float)
    idle = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.status, self.bar, self.cancel = plain_label(), QProgressBar(), QPushButton("Cancel")
        self.busy = False
        self._stop = Event()
        self._waiting: tuple[Any, ...] | None = None
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.bar, 0, 0)
        layout.addWidget(self.cancel, 0, 1)
        layout.addWidget(self.status, 1, 0, 1, 2)
        self.cancel.setEnabled(False)
        self.cancel.clicked.connect(self.stop)
        self.advanced.connect(self._show_progress)
        stop = self._stop
        self.destroyed.connect(lambda: stop.set())

    def run(self, job: Callable[[Progress], Any], then: Callable[[Any], None]) -> None:
        """`then` is given what the job returns, on the interface's thread."""
        if self.busy:
            self._waiting = job, then
            return
        self.busy = True
        self._stop.clear()
        self.cancel.setEnabled(True)
        hooks = {"returned": lambda outcome: self._finish(then, outcome), "errored": self._fail, "finished": self._next}
        self._worker = create_worker(job, self._report, _connect=hooks, _ignore_errors=True)

    def stop(self) -> None:
        self._waiting = None
        self._stop.set()

    def _report(self, stage: str, done: float) -> None:
        if self._stop.is_set():
            raise Cancelled
        self.advanced.emit(stage, done)

    def _show_progress(self, stage: str, done: float) -> None:
        self.status.setText(stage)
        self.bar.setValue(round(100 * done))

    def _finish(self, then: Callable[[Any], None], outcome: Any) -> None:
        self.status.clear()
        then(outcome)

    def _fail(self, error: Exception) -> None:
        self.status.setText("Cancelled." if isinstance(error, Cancelled) else str(error) or type(error).__name__)
        if not isinstance(error, Cancelled | InputError | OSError | MemoryError):
            raise error

    def _next(self) -> None:
        self.busy, waiting, self._waiting = False, self._waiting, None
        self.bar.reset()
        self.cancel.setEnabled(False)
        if waiting:
            self.run(*waiting)
        else:
            self.idle.emit()
