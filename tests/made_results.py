"""Results written by hand, for the tests of what is made from them."""

import numpy as np

from texloom.experiment.results import Data, Fold, Result, Results, Setting


def data_of(labels, groups=None, name="set", protocol="k_fold", **more):
    groups = np.arange(len(labels)) if groups is None else np.array(groups)
    names = [f"{label}/{place}.png" for place, label in enumerate(labels)]
    labels = np.array(list(labels))
    return Data(name=name, protocol=protocol, names=names, labels=labels, groups=groups, **more)


def setting(name, **grid):
    values = ", ".join(f"{key}={value}" for key, value in grid.items())
    return Setting(name=name, label=f"{name}({values})" if grid else name, family=name, grid=grid)


def result_of(data, *repeats, name="d", reducer=None, classifier="lda", train_size=10, **more):
    """Each repeat predicts the first samples; in retrieval it is their shares found."""
    folds = [
        Fold(
            test=np.arange(len(answers)),
            predicted=np.array(list(answers)) if classifier else data.labels[: len(answers)],
            retrieved=None if classifier else np.array(answers),
            train_size=train_size,
            repeat=repeat,
        )
        for repeat, answers in enumerate(repeats)
    ]
    return Result(
        data=data,
        descriptor=setting(name),
        reducer=reducer or setting("none"),
        classifier=classifier and setting(classifier),
        folds=folds,
        **more,
    )


def run_of(*results, **more):
    datasets = list(dict.fromkeys(result.data for result in results))
    spec, versions = {"seed": 7}, {"numpy": "2.0"}
    return Results(results=list(results), datasets=datasets, spec=spec, versions=versions, **more)
