"""The text of a plugin file. Its classifier warns, and leaves a file for each process."""

IDEA = """\
from __future__ import annotations
import os, warnings
import texloom
from sklearn.neighbors import KNeighborsClassifier

GAIN = 1

class Idea(texloom.GrayDescriptor):
    lags: texloom.Several[int] = (1, 2)
    def feature_names(self, layers):
        return [f"lag{lag}" for lag in self.lags]
    def measure(self, image):
        gray = image.pixels.astype(float)
        return [GAIN * abs(gray[lag:] - gray[:-lag]).mean() for lag in self.lags]

class Near(KNeighborsClassifier):
    def fit(self, rows, labels):
        open(f"{__file__}.{os.getpid()}", "w").close()
        warnings.warn("too near")
        return super().fit(rows, labels)

@texloom.hookimpl
def texloom_descriptors():
    return {"idea": Idea}

@texloom.hookimpl
def texloom_classifiers():
    return {"near": Near}
"""
