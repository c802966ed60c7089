"""An audit of saved results, as the command's page and the napari plugin drive it."""

from pathlib import Path

from mottle.api.loader import load_all, named
from mottle.core.errors import InputError
from mottle.core.progress import Progress, silent
from mottle.io.transaction import SEAL, check_vacant
from mottle.result.audit.audit import Point, audit_of
from mottle.result.pool import Pool
from mottle.saving.audits import AuditFile
from mottle.saving.package import Package


class AuditSession:
    """Goes on with the audit that the `images` of a folder have, or begins one. Every change is saved at once."""

    def __init__(self, folder: Path, images: str = "*", seed: int = 0) -> None:
        self.folder = folder.parent if folder.name == SEAL else folder
        self.results = load_all(self.folder)
        check_vacant(self.folder, (), overwrite=True)
        pool = Pool.of(named(self.results, images))
        self.audit = audit_of(pool.results, answered=False) or pool.audit(seed)
        self.file = AuditFile(self.audit, self.folder)

    @property
    def point(self) -> Point:
        """The one that awaits an answer."""
        return self.audit.next_points(1)[0]

    def answer(self, label: int) -> None:
        """An answer that cannot be saved is not taken."""
        point = self.point
        self.audit.tell([label])
        try:
            self.file.save()
        except (InputError, OSError):
            point.label = None
            raise

    def undo(self) -> None:
        self.audit.undo()
        self.file.save()

    def update(self, progress: Progress = silent) -> str:
        """Bring the folder's report and tables up to date, and say so."""
        Package.of(self.results, progress, maps=None).update(self.folder)
        return f"The audit is saved, and {self.folder / 'report.html'} is up to date."
