"""A table of features in memory."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from texloom._utils import notebook
from texloom._utils.arrays import Floats
from texloom._utils.files import PathLike
from texloom.descriptors.base import Descriptor
from texloom.errors import TexloomError
from texloom.tables.rows import Rows

if TYPE_CHECKING:
    import pandas

_SHOWN_FEATURES = 8


@dataclass(frozen=True, eq=False)
class Table:
    """What `extract` made. If it went to a file, the rows are there and not here.

    Examples
    --------
    >>> import texloom
    >>> _ = texloom.synthetic.write_samples()
    >>> texloom.extract("new/bark.png", "haralick").to_pandas().shape
    (1, 14)
    """

    descriptor: Descriptor
    """Fitted. Pass it to a later `extract` for rows that compare with these."""
    names: list[str] = field(repr=False)
    count: int
    settings: dict[str, Any] = field(repr=False)
    """The descriptor's parameters and calibration, and the versions of what computed it."""
    rows: Rows | None = field(default=None, repr=False)
    calibration: PathLike | None = field(default=None, repr=False)
    """Where the fitted descriptor was saved beside an output."""

    @classmethod
    def of(cls, fitted: Descriptor, names: list[str], settings: dict[str, Any], rows: Rows) -> Self:
        return cls(fitted, names, len(rows.paths), settings, rows)

    @property
    def paths(self) -> list[str] | None:
        """Each row's file."""
        return None if self.rows is None else self.rows.paths

    @property
    def objects(self) -> list[int] | None:
        """Each row's number in its label image, or its polygon's position in its file, from 1."""
        return None if self.rows is None else self.rows.objects

    @property
    def features(self) -> Floats | None:
        """Rows × `names`."""
        return None if self.rows is None else self.rows.features

    def to_pandas(self) -> pandas.DataFrame:
        """The columns that a file would have, with the `settings` in ``attrs["texloom"]``."""
        import pandas

        if self.rows is None:
            raise TexloomError("the rows went to the output file; read that, or give no output")
        leading = pandas.DataFrame(self.rows.leading(self.names))
        frame = leading.join(pandas.DataFrame(self.rows.features, columns=self.names))
        frame.attrs["texloom"] = self.settings
        return frame

    def _repr_html_(self) -> str | None:
        if self.rows is None:
            return None
        names = self.names[:_SHOWN_FEATURES]
        features = dict(zip(names, self.rows.features.T, strict=False))
        columns = self.rows.leading(self.names) | features
        caption = f"{self.count:,} rows × {len(self.names):,} features"
        if names != self.names:
            caption += f", of which the first {len(names)} are shown"
        return notebook.table(list(columns), zip(*columns.values(), strict=True), caption)
