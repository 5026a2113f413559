"""Experiments: comparing descriptors, reducers and classifiers on labelled images."""
