"""The phases that can be painted, with their colours and names."""

from collections.abc import Mapping

from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QListWidget, QListWidgetItem

from mottle.core import colours


class PhaseList(QListWidget):
    """Row n is label n + 1. A double click renames it."""

    def __init__(self) -> None:
        super().__init__()
        self.setToolTip("Click a phase to paint it. Double-click to rename it.")
        self.setMinimumHeight(70)
        self.setMaximumHeight(110)

    @property
    def names(self) -> dict[int, str]:
        return {row + 1: self.item(row).text().strip() for row in range(self.count())}

    def show_names(self, names: Mapping[int, str]) -> None:
        """In the place of those shown. There are always two phases or more."""
        self.clear()
        self.extend(max([2, *names]))
        for label, name in names.items():
            self.item(label - 1).setText(name)

    def extend(self, count: int) -> None:
        """Add phases until there are so many."""
        for label in range(self.count() + 1, count + 1):
            swatch = QPixmap(12, 12)
            swatch.fill(QColor(*colours.of_labels([label])))
            item = QListWidgetItem(QIcon(swatch), f"phase {label}", self)
            item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
