"""Where `--output` puts each file's overlaid picture or video."""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from pathlib import Path

from ..render.pictures import PICTURE_FORMATS
from ..sinks.recording.video_file import check_video_path
from ..sources.files import FileSource
from .listing import Listing


def is_folder(output: str) -> bool:
    return output.endswith(("/", "\\")) or Path(output).is_dir() or not Path(output).suffix


def overlay_paths(output: str, listing: Listing) -> dict[str, str]:
    return output_paths(output, listing, _suffix_for, _check_suffix)


def output_paths(
    output: str,
    listing: Listing,
    suffix_for: Callable[[FileSource], str],
    check_suffix: Callable[[FileSource, Path], None],
) -> dict[str, str]:
    """By the source's name. Two inputs of one name give `a.jpg` and `a-2.jpg`."""
    in_folder = is_folder(output)
    if len(listing.paths) > 1 and not (in_folder or "{name}" in output):
        raise ValueError("with several files --output is a folder, or a path with {name} in it")
    paths: dict[str, str] = {}
    taken: set[str] = set()
    for each in listing.paths:
        file, stem = FileSource(Path(each)), listing.stem_of(each)
        if in_folder:
            base = output.replace("{name}", stem) if "{name}" in Path(output).name else str(Path(output, stem))
            path = Path(base + suffix_for(file))
        else:
            path = Path(output.replace("{name}", stem))
        check_suffix(file, path)
        numbered = (str(path if n == 1 else path.with_stem(f"{path.stem}-{n}")) for n in count(1))
        # Some file systems take A.JPG for a.jpg.
        paths[file.name] = free = next(name for name in numbered if name.casefold() not in taken)
        taken.add(free.casefold())
    return paths


def _suffix_for(file: FileSource) -> str:
    if not file.is_still:
        return ".mp4"
    return file.path.suffix if file.path.suffix.lower() in PICTURE_FORMATS else ".jpg"


def _check_suffix(file: FileSource, path: Path) -> None:
    if file.is_image and path.suffix.lower() in PICTURE_FORMATS:
        return
    if file.is_still:
        raise ValueError(f"{path}: the name of an image ends in one of {', '.join(PICTURE_FORMATS)}")
    check_video_path(path)
