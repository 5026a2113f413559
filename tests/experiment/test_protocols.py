import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

import texloom
from pictures import texture
from texloom import TexloomError, synthetic
from texloom.experiment.protocols import Holdout, KFold, LeaveOneOut, Retrieval
from toys import plugin, run_yaml, save, save_classes  # noqa: F401

pytestmark = pytest.mark.usefixtures("plugin")


class Labelled(SimpleNamespace):
    def __len__(self):
        return len(self.labels)


def labelled(labels, groups=None):
    groups = np.arange(len(labels)) if groups is None else np.array(groups)
    return Labelled(labels=np.array(labels).astype(str), groups=groups, notes=[])


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12)), max_size=60), st.integers(0, 9))
def test_no_protocol_parts_a_group(samples, seed):
    dataset = labelled(*zip(*samples, (0, 20), (0, 21), (0, 22), strict=True))
    count = len(dataset)
    for protocol in (LeaveOneOut(), KFold(folds=3), Holdout(repeats=2), Retrieval(indexed=1)):
        splits = protocol.splits(dataset, seed)
        for split in splits:
            train = split.training(count)
            assert 0 < len(train) == count - len(split.test) < count
            assert not set(dataset.groups[train]) & set(dataset.groups[split.test])
        if isinstance(protocol, LeaveOneOut | KFold):
            assert sorted(np.concatenate([split.test for split in splits])) == [*range(count)]


def test_splits_are_stratified_and_follow_the_seed():
    dataset = labelled([0] * 20 + [1] * 10 + [2] * 50)
    for protocol, sizes in [
        (KFold(folds=5), [4, 2, 10]),
        (Holdout(test=0.3), [6, 3, 15]),
        (Retrieval(indexed=8), [12, 2, 42]),
    ]:
        runs = [[s.test.tolist() for s in protocol.splits(dataset, seed)] for seed in (0, 0, 1)]
        assert runs[0] == runs[1] != runs[2]
        assert runs[0][0] != runs[0][1]
        for test in runs[0]:
            assert np.unique(dataset.labels[test], return_counts=True)[1].tolist() == sizes


@pytest.mark.parametrize("protocol", [LeaveOneOut(), KFold(), Holdout(), Retrieval(indexed=1)])
def test_one_group_cannot_be_split(protocol):
    with pytest.raises(TexloomError, match="group"):
        protocol.splits(labelled([0, 0, 1, 1], [0] * 4), 0)


def test_outex_lists_give_the_split_and_the_labels(tmp_path):
    for i in range(9):
        save(tmp_path / "images" / f"{i:06}.bmp", texture(seed=i % 8, grain=0.5 + 2 * (i % 2)))
    (tmp_path / "train.txt").write_text("5\n" + "".join(f"{i:06}.ras {i % 2}\n" for i in range(5)))
    (tmp_path / "test.txt").write_text("3\r\n000005.ras 1\r\n000008.ras 0\r\n000099.ras 1\r\n\r\n")
    protocol = "protocol: {split: {train: train.txt, test: test.txt}}"
    (result,) = run_yaml(tmp_path, f"dataset: images\ndescriptors: steps\n{protocol}").results
    (fold,) = result.folds
    assert [result.data.names[i] for i in fold.test] == ["000005.bmp", "000008.bmp"]
    assert fold.predicted.tolist() == ["1", "0"]
    assert list(result.data.skipped) == ["000099.ras"]
    assert fold.train_size == 4
    assert result.data.notes[-1].endswith("copies of test images or in their groups: 000000.bmp.")


def test_folders_give_a_split(tmp_path):
    save_classes(tmp_path / "set" / "train", each=4)
    save_classes(tmp_path / "set" / "test", each=1, side=30)
    text = "dataset: set\ndescriptors: steps\nprotocol: {split: {train: train, test: test}}"
    (result,) = run_yaml(tmp_path, text).results
    assert (result.folds[0].train_size, len(result.tested), result.accuracy) == (12, 3, 1)


def test_retrieval_agrees_with_scikit_learns_neighbours(tmp_path):
    save_classes(tmp_path / "set", side=6)
    text = "dataset: set\ndescriptors: steps\nprotocol: {retrieval: {indexed: 3, top: 4}}"
    (result,) = run_yaml(tmp_path, text).results
    rows, labels, rates = result.features(), result.data.labels, []
    for fold in result.folds:
        indexed = np.delete(np.arange(18), fold.test)
        scaled = StandardScaler().fit(rows[indexed]).transform(rows)
        near = NearestNeighbors(n_neighbors=4).fit(scaled[indexed]).kneighbors(scaled[fold.test])[1]
        rates.append((labels[indexed][near] == labels[fold.test, None]).sum(axis=1) / 3)
    assert 0.4 < result.retrieval_rate == np.mean(rates) < 1
    assert result.accuracy is None


def test_retrieval_can_score_the_metric_that_search_uses(tmp_path):
    for name, seed in itertools.product(synthetic.CLASSES, range(5)):
        save(tmp_path / "set" / name / f"{seed}.png", synthetic.texture(name, seed, 24))
    protocol = "{retrieval: {indexed: 3, top: 3, repeats: 1, metric: search}}"
    (result,) = run_yaml(tmp_path, f"dataset: set\ndescriptors: lbp\nprotocol: {protocol}").results
    files, (fold,) = np.array([tmp_path / "set" / name for name in result.data.names]), result.folds
    index = texloom.build_index(np.delete(files, fold.test), tmp_path / "index", "lbp")
    found = [
        np.mean([match.path.parent.name == file.parent.name for match in index.search(file, 3)])
        for file in files[fold.test]
    ]
    assert fold.retrieved.tolist() == found
    assert 0 < np.mean(found) < 1
