"""What a user should know about a data set before trusting its scores."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from texloom._utils.arrays import Integers
from texloom.datasets.groups import alike, lone_classes
from texloom.datasets.labels import What
from texloom.images.names import listing

# Before a digit, a point or a dash is part of a number.
_FILLER = re.compile(r"""[\s_,;:'"\u200b-\u200f\ufeff]|[.-](?!\d)""")


class _Naming(str):
    """A note that names files."""

    anonymous: str


def naming(sentence: str, names: Sequence[str], most: int = 8) -> str:
    """A note that ends with some files' names. `anonymous` gives their number instead."""
    note = _Naming(f"{sentence}: {listing(names, most)}.")
    note.anonymous = f"{sentence} ({len(names):,} {'case' if len(names) == 1 else 'cases'})."
    return note


def anonymous(notes: Iterable[str]) -> list[str]:
    """The notes without any file's name, for a model that may be shared."""
    return [note.anonymous if isinstance(note, _Naming) else note for note in notes]


def named_sets(names: Sequence[str], sets: Iterable[Sequence[int]]) -> list[str]:
    def named(same: Sequence[int]) -> str:
        more = f" (and {len(same) - 4:,} more)" if len(same) > 4 else ""
        return " = ".join(names[index] for index in same[:4]) + more

    return list(map(named, sets))


def on_copies(
    names: Sequence[str], labels: Sequence[str], copies: list[list[int]]
) -> Iterator[str]:
    if copies:
        yield naming("Duplicate images were held out together", named_sets(names, copies), 4)
    if torn := [same for same in copies if len({labels[index] for index in same}) > 1]:
        yield naming("Some duplicates have different labels", named_sets(names, torn), 4)


def on_held_together(how: str, named: Sequence[str]) -> str:
    return naming(f"Images {how} were held out together", named, 4)


def on_parted_crops(names: Sequence[str], sets: list[list[int]]) -> Iterator[str]:
    if sets:
        yield naming(
            "Some crops of one image were trained on and others tested, since their class has too "
            "few images to do otherwise. That flatters every method",
            named_sets(names, sets),
            2,
        )


def on_lone_classes(labels: Sequence[str], groups: Integers) -> Iterator[str]:
    if lone := lone_classes(labels, groups):
        yield (
            "A class of only one image or group cannot be both learned and tested, and is never "
            f"predicted right: {listing(lone, 50)}."
        )


def on_spellings(values: Iterable[str], what: What) -> Iterator[str]:
    """Values that differ only in letter case, width, spacing or punctuation."""
    spellings = sorted(set(values))
    keys = (_FILLER.sub("", unicodedata.normalize("NFKC", text).casefold()) for text in spellings)
    if twins := [" and ".join(repr(spellings[i]) for i in same) for same in alike(keys)]:
        yield naming(f"Some {what}s are spelt almost alike, and were kept apart", twins)
