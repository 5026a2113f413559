"""What users can get wrong. The command line prints these without a traceback."""

from collections.abc import Iterable


class TexloomError(ValueError):
    """A problem with the input, whose message says what to do about it.

    It is a `ValueError`, and the base of texloom's other errors.

    Examples
    --------
    >>> try:
    ...     texloom.open_index("missing.index")
    ... except texloom.TexloomError as error:
    ...     print("missing.index" in str(error))
    True
    """


class ImageError(TexloomError):
    """One image cannot be read or described; the others may be fine.

    Parameters
    ----------
    reason : str
        What is wrong with it. Also an attribute.
    image : str, optional
        Its path or name. Also an attribute.

    Examples
    --------
    >>> try:
    ...     texloom.read_image("missing.png")
    ... except texloom.ImageError as error:
    ...     print(error.image)
    missing.png
    """

    def __init__(self, reason: str, image: str | None = None) -> None:
        super().__init__(f"{image}: {reason}" if image else reason)
        self.reason = reason
        self.image = image


class ParameterError(TexloomError):
    """A component was given an unknown parameter, or a bad value for one.

    Parameters
    ----------
    message : str
        What is wrong.
    parameter : str, optional
        The parameter's name. Also an attribute.

    Examples
    --------
    >>> try:
    ...     texloom.descriptor("lbp", radius=-1)
    ... except texloom.ParameterError as error:
    ...     print(error.parameter)
    radius
    """

    def __init__(self, message: str, parameter: str | None = None) -> None:
        super().__init__(message)
        self.parameter = parameter


class DataWarning(UserWarning):
    """Something was decided about the input that its user should know, such as a fill value.

    Examples
    --------
    >>> import warnings
    >>> warnings.simplefilter("ignore", texloom.DataWarning)
    """


class RangeWarning(UserWarning):
    """The value range does not suit an image: most of it lies outside, or one level is left.

    Examples
    --------
    >>> import warnings
    >>> warnings.simplefilter("error", texloom.RangeWarning)  # stop, rather than clip
    """


def unknown_name(what: str, name: object, known: Iterable[str]) -> str:
    """A message for a misspelt name, with the nearest valid one, or else all of them."""
    known = list(known)
    import difflib

    nearest = difflib.get_close_matches(str(name).lower(), known, n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"
    return f"unknown {what} {name!r}; {hint}" if known else f"unknown {what} {name!r}"
