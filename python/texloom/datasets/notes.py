"""What a user should know about a data set before trusting its scores."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from texloom._utils.arrays import Integers
from texloom.datasets.groups import alike
from texloom.datasets.labels import What
from texloom.images.names import listing

# Before a digit, a point or a dash is part of a number.
_FILLER = re.compile(r"""[\s_,;:'"\u200b-\u200f\ufeff]|[.-](?!\d)""")
_SIDE = re.compile(r"train|test|val", re.IGNORECASE)


def on_copies(
    names: Sequence[str], labels: Sequence[str], copies: list[list[int]]
) -> Iterator[str]:
    def named(sets: list[list[int]]) -> str:
        return listing([" = ".join(names[place] for place in same[:4]) for same in sets], 4)

    if copies:
        yield f"Duplicate images were held out together: {named(copies)}."
    if torn := [same for same in copies if len({labels[place] for place in same}) > 1]:
        yield f"Some duplicates have different labels: {named(torn)}."


def on_held_together(how: str, named: Sequence[str]) -> str:
    return f"Images {how} were held out together: {listing(named, 4)}."


def on_lone_classes(labels: Sequence[str], groups: Integers) -> Iterator[str]:
    if lone := lone_classes(labels, groups):
        yield (
            "A class of only one image or group cannot be both learned and tested, and is never "
            f"predicted right: {listing(lone, 50)}."
        )


def lone_classes(labels: Iterable[str], groups: Integers) -> list[str]:
    """The classes that lie within one group."""
    groups_of: dict[str, set[int]] = defaultdict(set)
    for label, group in zip(labels, groups.tolist(), strict=True):
        groups_of[label].add(group)
    return [label for label, numbers in groups_of.items() if len(numbers) == 1]


def on_spellings(values: Iterable[str], what: What) -> Iterator[str]:
    """Values that differ only in letter case, width, spacing or punctuation."""
    spellings = sorted(set(values))
    keys = (_FILLER.sub("", unicodedata.normalize("NFKC", text).casefold()) for text in spellings)
    if twins := [" and ".join(repr(spellings[i]) for i in same) for same in alike(keys)]:
        yield (
            f"Some {what}s are spelt almost alike, and were kept apart: {listing(twins)}. "
            "If they are the same, spell them so."
        )


def on_nesting(names: Iterable[str]) -> Iterator[str]:
    """In ``oak/board1/a.png`` the class is more likely oak than the parent folder."""
    nested = [name for name in names if name.count("/") > 1 and not _SIDE.match(name)]
    if len({name.partition("/")[0] for name in nested}) > 1:
        top, *_, parent, _ = nested[0].split("/")
        yield (
            f"Each image's class is the folder that holds it, so {nested[0]} is of {parent!r}. "
            f"If it is of {top!r}, give the labels as '^([^/]+)/' and the groups as '^(.+)/'."
        )
