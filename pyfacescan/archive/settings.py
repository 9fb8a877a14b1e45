"""What `pyfacescan detect` is asked to write, and how."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ..sinks.jsonl import STANDARD_OUTPUT
from .overlays import is_folder


@dataclass(frozen=True)
class ExportSettings:
    """Each is the option of the same name."""

    files_from: str | None = None
    track: bool = True
    every: float | None = None
    jsonl: str | None = None
    only_faces: bool = False
    events: str | None = None
    table: str | None = None
    crops: str | None = None
    output: str | None = None
    overwrite: bool = False
    resume: bool = False
    ray: str | None = None

    @property
    def files(self) -> list[Path]:
        """The outputs that hold the whole run."""
        return [Path(name) for name in (self.table, self.jsonl, self.events) if name and name not in STANDARD_OUTPUT]

    @property
    def own_folders(self) -> list[Path]:
        """Those that the run fills with pictures, which a later run must not take for inputs."""
        output = self.output if self.resume and self.output and is_folder(self.output) else None
        return [Path(folder) for folder in (self.crops, output) if folder]

    @property
    def journal(self) -> Path:
        """Beside the first output that is a file, or else among the pictures."""
        for path in self.files:
            if path.is_file() or not path.exists():
                return path.with_name(f"{path.name}.resume")
        if self.crops or self.output:
            folder = self.own_folders[0] if self.own_folders else Path((self.output or "").split("{")[0] + "_").parent
            return folder / ".resume"
        raise ValueError("--resume needs an output that is a file or a folder, to keep its journal with")
