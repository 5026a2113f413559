"""The best result of an experiment, as arguments for `train`."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from texloom._utils.files import PathLike
from texloom.errors import TexloomError
from texloom.plugins import registry

_FORMAT = 1
"""The newest results.json that is understood here."""


def winner(
    results: PathLike, images: PathLike | None = None, number: int | None = None
) -> dict[str, Any]:
    """Arguments such that ``train(**winner(...))`` trains an experiment's best result.

    Parameters
    ----------
    results : path
        A results.json, or its folder.
    images : path, optional
        By default the experiment's folder. Its labels, groups and masks apply to that one alone.
    number : int, optional
        Picks another of the results.

    Returns
    -------
    dict
        Keyword arguments for `texloom.train`.

    Examples
    --------
    >>> texloom.synthetic.write_samples()
    >>> _ = texloom.run({"dataset": "photos", "descriptors": "lbp"}, output="results")
    >>> texloom.train(**texloom.models.winner("results")).window
    (64, 64)
    """
    path = Path(results, "results.json") if Path(results).is_dir() else Path(results)
    try:
        tree = json.loads(path.read_bytes())
        if tree["format"] > _FORMAT:
            raise TexloomError("it is from a newer texloom; upgrade this one")
        return _arguments(tree, images, number)
    except TexloomError as error:
        raise TexloomError(f"{path}: {error}") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise TexloomError(f"{path} is not a results.json that `texloom run` wrote") from None


def _arguments(tree: dict[str, Any], images: PathLike | None, number: int | None) -> dict[str, Any]:
    datasets = {dataset["name"]: dataset for dataset in tree["spec"]["datasets"]}
    same = [
        name
        for name, dataset in datasets.items()
        if images is None or Path(dataset["path"]).resolve() == Path(images).resolve()
    ]
    candidates = [r for r in tree["results"] if not r["error"] and r["descriptor"] != "table"]
    if number is not None:
        candidates = [record for record in candidates if record["result"] == number]
    elif len(same or datasets) > 1:
        raise TexloomError("it has several data sets; give one's folder, or a result's number")
    elif same:
        candidates = [record for record in candidates if record["dataset"] in same]
    if not candidates:
        which = "no result" if number is None else f"no result {number}"
        raise TexloomError(f"it has {which} that described images and did not fail")
    best = max(candidates, key=lambda record: record.get("accuracy", record.get("retrieval_rate")))

    dataset = datasets[best["dataset"]]
    keys = ["resize", "tiles"]
    notes = [f"The settings are those of result {best['result']}: {best['label']}."]
    if best["dataset"] in same:
        keys += ["labels", "groups", "folders", "classes", "masks"]
        if len(tree["results"]) > 1 or "tuned" in best:
            notes.append("They were chosen on these same images, so this score is optimistic.")
    arguments = {key: dataset[key] for key in keys if key in dataset}
    if "augment" in tree["spec"]:
        arguments["augment"] = tree["spec"]["augment"]
    if isinstance(arguments.get("resize"), list):
        arguments["resize"] = tuple(arguments["resize"])
    # What most folds chose.
    tuned = json.loads(Counter(map(json.dumps, best.get("tuned", [{}]))).most_common(1)[0][0])
    for kind, parameters in best["parameters"].items():
        try:
            arguments[kind] = registry.create(kind, best[kind], _settled(parameters, kind, tuned))
        except TexloomError as error:
            if not (files := tree["spec"].get("plugins")):
                raise
            raise TexloomError(
                f"{error}. The spec loaded {', '.join(files)}, which a model never does: put the "
                "file in a package with an entry point in the group texloom, and pip install that"
            ) from None
    return {"images": images or dataset["path"], **arguments, "notes": notes}


def _settled(value: Any, name: str, tuned: dict[str, Any]) -> Any:
    """`value`, with each ``{"tune": [...]}`` replaced by what `tuned` holds under its name."""
    if isinstance(value, list):
        return [_settled(item, name, tuned) for item in value]
    if not isinstance(value, dict):
        return value
    if "tune" in value:
        # A name that comes twice, as in a concat of two alike, is numbered the second time.
        numbered = [key for key in tuned if key.rpartition("_")[0] == name]
        return tuned.pop(name if name in tuned else numbered[0])
    return {
        key: _settled(item, name if key == "descriptors" else f"{name}.{key}", tuned)
        for key, item in value.items()
    }
