"""Labelled sets of images: labels, groups, masks, tiles and duplicates."""

from texloom.datasets.dataset import Dataset, load_dataset

__all__ = ["Dataset", "load_dataset"]
