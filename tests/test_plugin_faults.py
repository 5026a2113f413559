"""What authors of plugins really write, through the commands that use it."""

import os
import subprocess
import sys
from dataclasses import dataclass

import pytest

import texloom
from folders import labelled
from pictures import texture
from probe import Probe

LEARNER = """
import texloom

class Learner(texloom.Descriptor):
    def calibrate(self, batches):
        images = [image.pixels for batch in batches for stack in batch for image in stack]
        rows = texloom.descriptor("lbp").fit_transform(images)
        rows = texloom.reducer("pca", n_components=2).fit_transform(rows)
        for name in "lda", "plain":
            texloom.classifier(name).fit(rows, [i % 2 for i in range(len(rows))]).predict(rows)
    def feature_names(self, layers):
        return ["ratio"]
    def measure(self, image):
        return [1 / 0]

@texloom.hookimpl
def texloom_descriptors():
    return {"learner": Learner}

@texloom.hookimpl
def texloom_classifiers():
    return {"plain": "sklearn.naive_bayes:GaussianNB"}
"""


def test_a_plugin_can_fit_estimators_in_extract_and_its_crash_is_no_success(tmp_path):
    (tmp_path / "learner.py").write_text(LEARNER)
    (record := tmp_path / "learner-1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: learner\nVersion: 1\n")
    (record / "entry_points.txt").write_text("[texloom]\nlearner = learner\n")
    command = ["extract", os.fspath(labelled(tmp_path / "photos")), "-d", "learner", "-o", "t.csv"]
    done = subprocess.run(
        [sys.executable, "-m", "texloom", *command], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stderr.endswith("ZeroDivisionError: division by zero\n")
    assert done.returncode == 2


def test_a_descriptor_that_is_declared_a_dataclass_can_be_joined():
    @dataclass(kw_only=True)
    class Declared(Probe):
        unused: int = 1

    joined = texloom.descriptor("concat", descriptors=[Declared(), "lbp"])
    assert joined.fit_transform([texture()]).shape[1] > 768
    assert repr(Declared(unused=2)) == "Declared(unused=2)"


def test_features_that_outnumber_their_names_are_refused(tmp_path):
    class Wide(Probe):
        def feature_names(self, layers):
            return ["mean"]

    with pytest.raises(texloom.TexloomError, match="1 names for 768 features"):
        texloom.extract(labelled(tmp_path / "photos"), Wide())
    with pytest.raises(texloom.TexloomError, match="1 names for 768 features"):
        texloom.texture_map(texture(), Wide(), 8, 8)
