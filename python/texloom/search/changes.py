"""What has changed on disk since an index was written."""

import functools
import glob
import itertools
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from xxhash import xxh3_128

from texloom._utils.files import PathLike
from texloom.errors import TexloomError
from texloom.images.find import find_image_names

_CHUNK_BYTES = 1 << 20


class File(NamedTuple):
    path: str
    """Absolute."""
    root: str
    """The folder that was named, or the mount point or link within it that holds the file."""
    stamp: str = ""
    """Its size and times. While they stay the same it is not read again."""
    digest: bytes = b""
    id: int | None = None
    """Of the record that the index holds for it."""

    def examined(self) -> "File":
        """With today's stamp and digest. The stamp is taken first, so it is never the newer."""
        digest = xxh3_128()
        try:
            with open(self.path, "rb", buffering=0) as file:  # noqa: PTH123
                status = os.fstat(file.fileno())
                # Not `hashlib.file_digest`, whose buffer costs more than a small file does.
                for _ in range(0, status.st_size, _CHUNK_BYTES):
                    digest.update(file.read(min(status.st_size, _CHUNK_BYTES)))
        except OSError:
            return self._replace(stamp="", digest=b"")
        return File(self.path, self.root, _stamp(status), digest.digest(), self.id)


@dataclass
class FileChanges:
    same: list[File] = field(default_factory=list)
    touched: list[File] = field(default_factory=list)
    """With the same content as before, but another path, root or stamp."""
    changed: list[File] = field(default_factory=list)
    new: list[File] = field(default_factory=list)
    gone: list[File] = field(default_factory=list)
    away: list[File] = field(default_factory=list)
    """Missing with all else in their root, which may only be unmounted."""
    moves: dict[str, str] = field(default_factory=dict)
    """The new path of each file that has one, by its old."""

    @property
    def away_roots(self) -> dict[str, int]:
        return Counter(file.root for file in self.away)


def find(places: Iterable[PathLike]) -> dict[str, File]:
    """The images in folders, patterns and files, by their absolute paths."""
    found: dict[str, File] = {}
    resolved = functools.cache(os.path.realpath)

    @functools.cache
    def root_of(folder: str, top: str) -> str:
        if folder == top or os.path.ismount(folder) or Path(folder).is_symlink():
            return folder
        return root_of(str(Path(folder).parent), top)

    for place in map(Path, places):
        images = find_image_names(place)
        if place.exists():
            folder = place if place.is_dir() else place.parent
        else:
            folder = Path(*itertools.takewhile(lambda part: not glob.has_magic(part), place.parts))
        top, above = resolved(folder), os.path.join(folder, "") if folder.parts else ""  # noqa: PTH118
        for image in images:
            # A folder of DICOM slices is itself the image.
            inner = "" if image == str(folder) else image.removeprefix(above)
            path = os.path.normpath(os.path.join(top, inner))  # noqa: PTH118
            found.setdefault(path, File(path, root_of(os.path.dirname(path), top)))  # noqa: PTH120
    return found


def find_changes(
    known: Sequence[File], found: dict[str, File], forget: Iterable[PathLike]
) -> FileChanges:
    """Compare an index's files with the disk. `found` need not include them."""
    result, missing = FileChanges(), []
    dropped = _within(forget, [*(file.path for file in known), *found])
    for file in known:
        if file.path in dropped:
            result.gone.append(file)
        elif not (stamp := stamp_of(file.path)):
            missing.append(file)
        elif stamp == file.stamp:
            result.same.append(file)
        else:
            now = file.examined()
            (result.touched if now.digest == file.digest else result.changed).append(now)

    lost = defaultdict(list)
    for file in missing:
        lost[file.digest].append(file)

    def is_moved(file: File) -> bool:
        if not (twins := lost.get(file.digest)):
            return False
        before = twins.pop()
        result.touched.append(file._replace(id=before.id))
        result.moves[before.path] = file.path
        return True

    settled = dropped.union(file.path for file in known)
    for file in (file for path, file in found.items() if path not in settled):
        if not (missing and is_moved(file.examined())):
            result.new.append(file)
    for file in _strays([file for twins in lost.values() for file in twins], settled.union(found)):
        is_moved(file.examined())

    present = [*result.same, *result.touched, *result.changed, *result.new]
    moved = {file.id for file in result.touched}
    # A root whose files have turned up elsewhere was renamed, not unmounted.
    alive = {file.root for file in present} | {file.root for file in missing if file.id in moved}
    for file in missing:
        if file.id not in moved:
            (result.gone if file.root in alive else result.away).append(file)
    return result


def _strays(missing: Sequence[File], settled: set[str]) -> Iterable[File]:
    """What missing files may have been renamed to, in their own folders, named or not."""
    sizes = {file.stamp.partition(" ")[0] for file in missing}
    nearby: dict[str, File] = {}
    for root in sorted({file.root for file in missing}):
        with suppress(TexloomError, OSError):
            # A linked folder is searched where it leads, and its files keep the link's name.
            real = os.path.realpath(root)
            for file in find([root] if Path(root).is_dir() else []).values():
                path, inner = (root + name[len(real) :] for name in (file.path, file.root))
                nearby[path] = File(path, inner)
    unknown = (file for path, file in nearby.items() if path not in settled)
    return (file for file in unknown if stamp_of(file.path).partition(" ")[0] in sizes)


def stamp_of(path: str) -> str:
    """Empty for a file that cannot be reached."""
    try:
        return _stamp(os.stat(path))  # noqa: PTH116
    except (OSError, ValueError):
        return ""


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _within(places: Iterable[PathLike], paths: Sequence[str]) -> set[str]:
    inside: set[str] = set()
    for place in map(Path, places):
        names = {str(place.resolve()), os.path.normpath(place.parent.resolve() / place.name)}
        folders = tuple(name.rstrip(os.sep) + os.sep for name in names)
        if not (some := [path for path in paths if path in names or path.startswith(folders)]):
            raise TexloomError(f"the index holds no image of {place}, so there is none to forget")
        inside.update(some)
    return inside
