"""Finds the picture that a label names."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from facefast.datasets.photo import DatasetError
from facefast.files import name_key
from facefast.image import SUFFIXES


def under(folder: Path) -> list[Path]:
    """Every picture in a folder and those below it, but for hidden ones."""
    paths = (path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
    visible = (p for p in paths if not any(n[0] == "." for n in p.relative_to(folder).parts))
    return sorted(visible)


class Pictures:
    """Looks in each of some folders. Other systems spell a name with other slashes, in another
    case or in another Unicode form, and a labelling tool may record a path of its own machine."""

    def __init__(self, folders: Iterable[Path], required: bool = True) -> None:
        self.folders, self.required = list(folders), required
        self._listings: dict[Path, dict[str, Path]] = {}

    def find(self, name: str, place: str) -> Path:
        """`place` says where the name stands, for the error."""
        name = name.strip().replace("\\", "/")
        if (found := self.look(name)) is None and self.required:
            raise DatasetError(f"{place}: {self.folders[0] / name} is missing")
        return found or self.folders[0] / name

    def look(self, name: str) -> Path | None:
        for folder in self.folders:
            if (folder / name).is_file():
                return folder / name
        foreign = name.startswith("/") or name[1:3] == ":/"
        for folder in self.folders:
            path: Path | None = folder
            for part in name.split("/")[-1 if foreign else 0 :]:
                path = path and (
                    path / part if part in ".." else self._listing(path).get(name_key(part))
                )
            if path and path.is_file():
                return path
        return None

    def _listing(self, folder: Path) -> dict[str, Path]:
        if folder not in self._listings:
            paths = sorted(folder.iterdir()) if folder.is_dir() else []
            self._listings[folder] = {name_key(path.name): path for path in paths}
        return self._listings[folder]
