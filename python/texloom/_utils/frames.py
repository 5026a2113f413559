"""pandas, which is optional."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from texloom.errors import TexloomError

if TYPE_CHECKING:
    import pandas as pd


def data_frame(data: Any, **options: Any) -> pd.DataFrame:
    try:
        import pandas as pd
    except ImportError:
        raise TexloomError("to_pandas needs pandas: pip install 'texloom[pandas]'") from None
    return pd.DataFrame(data, **options)
