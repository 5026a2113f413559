"""What the spec's models share: strict keys, and errors that name the line."""

from typing import Annotated, Any, Self

import pydantic

from texloom.base.component import explain
from texloom.errors import unknown_name
from texloom.experiment.document import Document, Location


def _whole(value: object) -> object:
    """Lets ``1e3`` be a whole number."""
    try:
        return float(value) if isinstance(value, str) and "e" in value.lower() else value
    except ValueError:
        return value


WHOLE = pydantic.BeforeValidator(_whole)
Text = Annotated[str, pydantic.Field(min_length=1)]


class Section(pydantic.BaseModel):
    """A mapping in a spec."""

    model_config = pydantic.ConfigDict(
        extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False
    )

    @classmethod
    def parse(cls, tree: object, document: Document, at: Location) -> Self:
        if not isinstance(tree, dict):
            example = next(iter(cls.model_fields), "key")
            raise document.error(at, f"expected keys and values, such as {example}: ...")
        for key in tree:
            if key not in cls.model_fields:
                raise document.error((*at, key), unknown_name("key", key, cls.model_fields))
        try:
            return cls.model_validate(tree)
        except pydantic.ValidationError as error:
            key = error.errors()[0]["loc"][0]
            if key not in tree:
                raise document.error(at, f"{key!r} is missing") from None
            raise document.error((*at, key), f"{key}: {cls._fault(key, tree[key])}") from None

    @classmethod
    def _fault(cls, key: Any, value: object) -> str:
        """What is wrong with one value, whatever else is wrong."""
        try:
            cls.__pydantic_validator__.validate_assignment(cls.model_construct(), key, value)
        except pydantic.ValidationError as error:
            return explain(error)
        return "it is not valid"
