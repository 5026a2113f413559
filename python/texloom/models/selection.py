"""``-d auto``: the best of the installed general-purpose descriptors, or a blend of them."""

import functools
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from texloom._utils.arrays import Floats, Integers, Mask
from texloom._utils.progress import Progress
from texloom.base.component import Component
from texloom.classifiers.lda import LDA
from texloom.datasets.alterations import ALTERATIONS
from texloom.datasets.augmentation import Augmentation, Copies, describe_copies
from texloom.descriptors.base import Descriptor
from texloom.errors import ImageError, TexloomError
from texloom.evaluation.folds import cluster_folds, fit_folds, group_folds
from texloom.evaluation.pipeline import Pipeline
from texloom.features import Extractor
from texloom.images.image_set import ImageSet
from texloom.models.examples import Examples
from texloom.plugins import registry
from texloom.plugins.builtin import DEFAULT_TRAINING_DESCRIPTOR
from texloom.plugins.resolve import name_of, parameters
from texloom.reducers.none import NoReduction

AUTO = "auto"

MOST_COPIES = 560
"""Fewer than usual, since a network may have to describe them."""

_FOLDS = 5

_WITHOUT_DEEP = (
    "The plugin texloom-deep would add a pretrained network, DINOv2, to these. On new specimens "
    "and on scenes that has given five to seven points more, for tens of times the time an image."
)


def without_auto(given: Any) -> tuple[Any, bool]:
    """The descriptor to start with, and whether `given` is "auto" or ``{"auto": parameters}``."""
    if isinstance(given, Mapping) and list(given) == [AUTO]:
        return {DEFAULT_TRAINING_DESCRIPTOR: given[AUTO]}, True
    is_auto = isinstance(given, str) and given == AUTO
    return DEFAULT_TRAINING_DESCRIPTOR if is_auto or given is None else given, is_auto


@dataclass(frozen=True, eq=False)
class _Candidate:
    descriptor: Descriptor
    rows: Floats
    copies: Copies | None
    seconds: float
    """For one image."""

    @property
    def name(self) -> str:
        return name_of(type(self.descriptor))


@dataclass(frozen=True)
class Selection:
    """Compares descriptors on the images that `examples` describes with the first of them."""

    examples: Examples
    images: ImageSet
    pipeline: Pipeline
    has_groups: bool
    cache: bool
    progress: Progress

    def best(self) -> tuple[Examples, Any]:
        """The examples as the winner describes them, with notes on all, and its classifier."""
        first, notes = self.examples, list[str]()
        codes, groups = (
            np.unique(of, return_inverse=True)[1] for of in (first.labels, first.groups)
        )
        if not (tests := group_folds(codes, groups, _FOLDS)):
            raise TexloomError(
                "auto needs images to hold out, and no class has two; name a descriptor"
            )
        clusters = [] if self.has_groups else cluster_folds(first.rows, codes, groups)
        designs = [folds for folds in (tests, clusters) if folds]
        candidates = _with_shared_copies(list(self._candidates(notes)))

        @functools.cache
        def logs(one: _Candidate, ridge: float | None) -> list[Floats]:
            return [self._held_out(one, ridge, codes, groups, folds) for folds in designs]

        def right(team: list[_Candidate]) -> Mask:
            summed = np.sum([logs(one, self._ridge(team)) for one in team], axis=0)
            return np.asarray(summed.argmax(axis=2) == codes)

        is_linear = type(self.pipeline.classifier) is LDA
        can_blend = is_linear and isinstance(self.pipeline.reducer, NoReduction)
        sizes = range(1, 1 + (min(3, len(candidates)) if can_blend else 1))
        teams = [list(t) for size in sizes for t in itertools.combinations(candidates, size)]
        hits = np.array([right(team) for team in teams])
        # On a tie the first wins, which has the fewest members.
        winner = int(hits.sum(axis=(1, 2)).argmax())
        notes = [_table(teams, hits, winner), _optimism(hits, tests), *notes]
        if "deep" not in registry.installed().entries["descriptor"]:
            notes.append(_WITHOUT_DEEP)
        return self._joined(teams[winner], notes)

    def _ridge(self, team: list[_Candidate]) -> float | None:
        """What a member asks for in place of `lda`'s own choice, which suits the same specimens."""
        classifier = self.pipeline.classifier
        if type(classifier) is not LDA or classifier.ridge != "auto":
            return None
        return max(getattr(one.descriptor, "usual_ridge", 0.0) for one in team) or None

    def _classifier(self, ridge: float | None) -> Any:
        return self.pipeline.classifier if ridge is None else LDA(ridge=ridge)

    def _candidates(self, notes: list[str]) -> Iterator[_Candidate]:
        first = self.examples
        yield _Candidate(first.descriptor, first.rows, first.copies, first.seconds)
        for name, entry in registry.installed().entries["descriptor"].items():
            try:
                kind = entry.load()
            except TexloomError:  # `texloom plugins` reports it.
                continue
            if getattr(kind, "is_general_purpose", False) and kind is not type(first.descriptor):
                try:
                    yield self._described(name)
                except TexloomError as error:
                    why = error.reason if isinstance(error, ImageError) else error
                    notes.append(f"{name} could not be tried: {why}.")

    def _described(self, name: str) -> _Candidate:
        first = self.examples
        extractor = Extractor(self._calibrated(name))
        loaders = [functools.partial(self.images.load_source, at) for at in first.kept.tolist()]
        images, options = (
            ImageSet(loaders, memory=0),
            {"cache": self.cache, "progress": self.progress},
        )
        found = extractor.table(images, warn=False, stage=f"describing with {name}", **options)
        copies = first.copies and describe_copies(
            extractor,
            self.images,
            first.kept,
            Augmentation(tuple(k for k in ALTERATIONS if k in first.copies.kinds), False),
            pixels=first.window[0] * first.window[1],
            most=MOST_COPIES,
            cache=self.cache,
            progress=self.progress,
        )
        return _Candidate(extractor.descriptor, found.rows, copies, found.seconds / len(found.rows))

    def _calibrated(self, name: str, **own: Any) -> Descriptor:
        """A descriptor that reads images as the first does."""
        first = self.examples.descriptor
        shared = {**parameters(first), "n_jobs": first.n_jobs}
        descriptor: Descriptor = registry.descriptor(name, **shared, **own).validated()
        colours = descriptor.input_calibration().color_space
        descriptor.calibration_ = replace(first.calibration_, color_space=colours)
        descriptor.calibrate(())
        return descriptor

    def _held_out(
        self,
        one: _Candidate,
        ridge: float | None,
        codes: Integers,
        groups: Integers,
        tests: list[Integers],
    ) -> Floats:
        """Each row's log-probability of each class, from the fold that holds it out."""
        logs = np.full((len(codes), codes.max() + 1), -np.inf, np.float32)
        pipeline = Pipeline.of(self.pipeline.reducer, self._classifier(ridge), one.descriptor)
        stage = f"trying {one.name}"
        for fold in fit_folds(
            pipeline,
            one.rows,
            codes,
            groups,
            tests,
            self.progress,
            stage,
            one.copies,
            one.descriptor.threads,
        ):
            chances = 1 if fold.pipeline is None else fold.pipeline.classify(one.rows[fold.test])[1]
            logs[np.ix_(fold.test, fold.present)] = np.log(chances + 1e-300)
        return logs

    def _joined(self, members: list[_Candidate], notes: list[str]) -> tuple[Examples, Component]:
        examples = replace(self.examples, notes=[*notes, *self.examples.notes])
        one, classifier = members[0], self._classifier(self._ridge(members))
        if len(members) == 1:
            return replace(
                examples, descriptor=one.descriptor, rows=one.rows, copies=one.copies
            ), classifier
        copies = one.copies and replace(
            one.copies, rows=np.hstack([m.copies.rows for m in members if m.copies])
        )
        joined = replace(
            examples,
            descriptor=self._calibrated("concat", descriptors=[member.name for member in members]),
            rows=np.hstack([member.rows for member in members]),
            copies=copies,
        )
        splits = np.cumsum([member.rows.shape[1] for member in members])[:-1].tolist()
        return joined, registry.classifier("blend", splits=splits, ridge=classifier.ridge)


def _with_shared_copies(candidates: list[_Candidate]) -> list[_Candidate]:
    """Keeps the copies that every candidate could describe, so that their rows can be joined."""
    every = [one.copies for one in candidates if one.copies]
    if len(every) < len(candidates):
        return [replace(one, copies=None) for one in candidates]
    keys = [np.char.add(copies.kinds, copies.sources.astype(str)) for copies in every]
    shared = functools.reduce(np.intersect1d, keys)
    indices = [np.intersect1d(own, shared, return_indices=True)[1] for own in keys]
    return [
        replace(one, copies=replace(copies.at(own), strengths=every[0].strengths))
        for one, copies, own in zip(candidates, every, indices, strict=True)
    ]


def _table(teams: list[list[_Candidate]], hits: Mask, winner: int) -> str:
    """`hits` is teams × ways of holding out × rows."""
    names = [" + ".join(member.name for member in team) for team in teams]
    headings = [*("held out", "cautious")[: hits.shape[1]], "an image"]
    width = max(map(len, names))
    lines = [
        f"auto chose {names[winner]}, of these:",
        " " * (width + 2) + "".join(f"{h:>11}" for h in headings),
    ]
    for name, team, shares in zip(names, teams, hits.mean(axis=2), strict=True):
        cost = f"{1000 * sum(member.seconds for member in team):8.1f} ms"
        lines.append(f"  {name:{width}}{''.join(f'{share:11.1%}' for share in shares)}{cost}")
    return "\n".join(lines)


def _optimism(hits: Mask, tests: list[Integers]) -> str:
    totals = hits.sum(axis=(1, 2))
    right = sum(
        hits[(totals - hits[..., test].sum(axis=(1, 2))).argmax(), 0, test].sum() for test in tests
    )
    return (
        "The winner was chosen on the images that score it. Choosing without each fold in turn, "
        f"and scoring on that fold, gives {right / hits.shape[2]:.1%}."
    )
