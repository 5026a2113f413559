"""Several descriptors as one."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np

from texloom._utils.arrays import Floats
from texloom.base.component import Several
from texloom.base.constraints import BeforeValidator, Field
from texloom.base.scikit import clone
from texloom.descriptors.base import Descriptor
from texloom.descriptors.capabilities import HasPicture, Panel
from texloom.errors import ParameterError, TexloomError, unknown_name
from texloom.features import Extractor
from texloom.images.calibration import Calibration
from texloom.images.raw_values import RawValues
from texloom.images.stack import Image, Stack
from texloom.plugins.resolve import name_of, resolve

MAX_MEMBERS = 64


def _member(written: object) -> Descriptor:
    """A descriptor, from itself or from the forms that a spec uses."""
    try:
        return resolve("descriptor", written).validated()
    except ParameterError:
        raise
    except TexloomError as error:
        raise ValueError(str(error)) from None


def _by_prefix(members: Iterable[Descriptor]) -> dict[str, Descriptor]:
    seen, found = Counter[str](), {}
    for member in members:
        try:
            name = name_of(type(member))
        except TexloomError:
            name = type(member).__name__.lower()
        seen[name] += 1
        found[name if seen[name] == 1 else f"{name}{seen[name]}"] = member
    return found


class Concat(Descriptor):
    """The features of several descriptors, side by side.

    The images are read, masked and given a value range once, for all the members. Each member
    then takes its own bands, colour space and channels of them, and learns what it needs. A
    feature's name starts with its member's: ``lbp_``, and ``lbp2_`` for a second ``lbp``.
    `set_params` reaches a member by the same name, as in ``lbp2__radius``.

    Parameters
    ----------
    descriptors : list, default ["glcm", "haralick", "hog", "lbp"]
        The members: descriptors, names, or ``{name: {parameter: value}}``. By default, the four
        that Nsimba and Levada combine.
    bands : int or list of int, optional
        For all the members. Give bands here or to members, not to both.
    color_space : {"rgb", "hsv", "lab", "opponent", "none"}, default "rgb"
        Applies to the members that leave theirs as "rgb".

    Examples
    --------
    >>> descriptor = texloom.descriptor("concat", descriptors=["haralick", "lbp"])
    >>> descriptor.describe(texloom.synthetic.texture("bark")).shape
    (23,)
    """

    descriptors: Annotated[
        Several[Annotated[Any, BeforeValidator(_member)]], Field(max_length=MAX_MEMBERS)
    ] = dataclasses.field(
        default=("glcm", "haralick", "hog", "lbp"), metadata={"validate_default": True}
    )

    def check(self) -> None:
        super().check()
        if any(isinstance(member.input_calibration(), RawValues) for member in self.descriptors):
            message = "radiomics takes raw values, so it cannot be joined; give it its own table"
            raise ParameterError(message, "descriptors")
        for name, default in (("value_range", None), ("nodata", "auto")):
            if any(getattr(member, name) != default for member in self.descriptors):
                message = f"set {name} on the concat, not on its members: they share one"
                raise ParameterError(message, "descriptors")
        if self.bands is not None and any(member.bands is not None for member in self.descriptors):
            raise ParameterError("set bands on the concat or on its members, not on both", "bands")

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters; a member's are named like ``lbp__radius``."""
        nested = {key: parameters.pop(key) for key in list(parameters) if "__" in key}
        super().set_params(**parameters)
        if not nested:
            return self
        members = _by_prefix(map(clone, self.validated().descriptors))
        for key, value in nested.items():
            prefix, _, name = key.partition("__")
            if prefix not in members:
                raise ParameterError(unknown_name("member", prefix, members), key)
            members[prefix].set_params(**{name: value})
        super().set_params(descriptors=list(members.values()))
        return self

    @property
    def supports_masks(self) -> bool:  # type: ignore[override]
        return all(member.supports_masks for member in self.descriptors)

    @property
    def needs_fit(self) -> bool:
        return any(member.needs_fit for member in self.descriptors)

    @property
    def smallest(self) -> int:
        return max(member.smallest for member in self.descriptors)

    def calibrate(self, batches: Iterable[list[Stack]]) -> None:
        self.members_: list[Descriptor] = []
        for member in self._unfitted_members():
            member.calibration_ = member.input_calibration().after(self.calibration_)
            self.members_.append(member)
            member.calibrate(_AsSeenBy(Extractor(member), batches))

    def check_images(self, stack: Stack) -> None:
        for member in self.members_:
            Extractor(member).prepare(Stack(stack.pixels[:1]))

    def measure(self, image: Image) -> Floats:
        return self.measure_all([image.stack()])[0]

    def measure_all(self, stacks: Sequence[Stack]) -> Floats:
        members = map(Extractor, self._members())
        return np.hstack([one.rows([one.prepare(stack) for stack in stacks]) for one in members])

    def measure_in_part(self, stacks: Sequence[Stack]) -> Floats:
        members = map(Extractor, self._members())
        return np.hstack([m.partial_rows([*map(m.calibration.prepare, stacks)]) for m in members])

    def feature_names(self, layers: Sequence[str]) -> list[str]:
        return [
            f"{prefix}_{name}"
            for prefix, member in self._extractors().items()
            for name in member.names_for(member.calibration.layer_names() or layers)
        ]

    def panels(self, image: Image) -> dict[str, Panel]:
        return {
            f"{prefix}: {title}": panel
            for prefix, member in self._extractors().items()
            if isinstance(member.descriptor, HasPicture)
            for title, panel in member.descriptor.panels(
                next(iter(member.as_measured([member.prepare(image.stack())])[0]))
            ).items()
        }

    def get_state(self) -> dict[str, Any]:
        state = super().get_state()
        if "members_" in state:
            state["members_"] = [member.get_state() for member in self.members_]
        return state

    def set_state(self, state: Mapping[str, Any]) -> Self:
        super().set_state(state)
        if "members_" in state:
            pairs = zip(self.validated()._unfitted_members(), state["members_"], strict=True)
            self.members_ = [member.set_state(learned) for member, learned in pairs]
        return self

    def input_calibration(self) -> Calibration:
        # If all want the same grey image it is made once, and grey and colour images can mix.
        wanted = [member.input_calibration() for member in self._unfitted_members()]
        spaces = {one.color_space for one in wanted}
        is_alike = all(one == wanted[0] for one in wanted) and wanted[0].bands is None
        return Calibration(
            self.bands,
            "none" if spaces == {"none"} else "rgb",
            gray=is_alike and wanted[0].gray and spaces <= {"rgb", "none"},
            value_range=self.value_range,
            nodata=self.nodata,
            apart_if_named=any(one.apart_if_named for one in wanted),
            is_color=True if spaces - {"rgb", "none"} else None,
        )

    def _unfitted_members(self) -> list[Descriptor]:
        members = [clone(member).set_params(n_jobs=self.n_jobs) for member in self.descriptors]
        for member in members:
            if member.color_space == "rgb":
                member.color_space = self.color_space
        return members

    def _extractors(self) -> dict[str, Extractor[Descriptor]]:
        return {name: Extractor(member) for name, member in _by_prefix(self._members()).items()}

    def _members(self) -> list[Descriptor]:
        """The fitted members, following a change of `n_jobs` since `fit`."""
        for member in self.members_:
            member.n_jobs = self.n_jobs
        return self.members_


@dataclass
class _AsSeenBy:
    member: Extractor[Descriptor]
    batches: Iterable[list[Stack]]

    def __iter__(self) -> Iterator[list[Stack]]:
        for stacks in self.batches:
            yield self.member.as_measured([self.member.prepare(stack) for stack in stacks])
