"""What a data set's folders say: a split, classes and groups."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self, get_args

from texloom.errors import TexloomError, unknown_name

Order = Literal["class/group", "group/class"]

_SIDE = re.compile(
    r"(?:(?:seg|data|images?)[ _-])?(?:(train)(?:ing)?|(val)(?:id(?:ation)?)?|(test)(?:ing)?)"
    r"(?:[ _-]?(?:set|data|images))?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Folders:
    """The folders above each file, by its index in `names`."""

    names: Sequence[str]
    sides: dict[int, str]
    """"train", "val" or "test". Empty unless the folders give a split."""
    levels: dict[int, tuple[str, ...]]
    """Without the split's level. A file that lies outside the split has no entry."""

    @classmethod
    def of(cls, names: Sequence[str], indices: Sequence[int]) -> Self:
        above = {p: tuple(unicodedata.normalize("NFC", names[p]).split("/")[:-1]) for p in indices}
        for depth in range(max(map(len, above.values()), default=0)):
            side_of = {
                parts[depth]: _side(parts[depth]) for parts in above.values() if parts[depth:]
            }
            sides = {
                p: s for p, parts in above.items() if parts[depth:] and (s := side_of[parts[depth]])
            }
            if "train" not in (found := set(sides.values())) or len(found) < 2:
                continue
            # Beside other folders of images, "train" and "test" may be the names of classes.
            if all(side_of.values()) or any(above[p][depth + 1 :] for p in sides):
                return cls(
                    names, sides, {p: above[p][:depth] + above[p][depth + 1 :] for p in sides}
                )
        return cls(names, {}, above)

    def classes(self, order: Order | None) -> dict[int, str]:
        """Raises if there are two levels, and no `order` to say which is the class."""
        levels = self._telling()
        if order is None and (deep := [p for p, parts in levels.items() if len(parts) > 1]):
            outer, *_, inner = levels[deep[0]]
            raise TexloomError(
                f"the images are in two levels of folders, so {self.names[deep[0]]} may be of the "
                f"class {outer!r} (--folders class/group) or {inner!r} (--folders group/class). "
                "Say which, or give --labels; in Python and in a spec, they are folders and labels"
            )
        at = 0 if order == "class/group" else -1
        # With one folder in all, that is the only class, and the caller says so.
        return {p: parts[at] for p, parts in (levels or self.levels).items() if parts}

    def groups(self, order: Order) -> dict[int, str]:
        """Folders of one name are one group: a patient or a site may appear in several classes."""
        at = 1 if order == "class/group" else 0
        return {p: parts[at] for p, parts in self._telling().items() if len(parts) > 1}

    def _telling(self) -> Mapping[int, tuple[str, ...]]:
        """Without the levels that have one name throughout, such as ``images``."""
        nested = {p: parts for p, parts in self.levels.items() if parts}
        if len(distinct := set(nested.values())) < 2:
            return {}
        dull = [len(set(level)) == 1 for level in zip(*distinct, strict=False)]
        kept = {
            parts: tuple(part for i, part in enumerate(parts) if i >= len(dull) or not dull[i])
            for parts in distinct
        }
        return {p: kept[parts] for p, parts in nested.items()}


def check_order(order: str | None) -> None:
    if order is not None and order not in get_args(Order):
        raise TexloomError(unknown_name("order of folders", order, get_args(Order)))


def _side(folder: str) -> str | None:
    match = _SIDE.fullmatch(folder)
    return match[match.lastindex or 0].lower() if match else None
