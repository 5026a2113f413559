"""Folds, the fitted pipeline, metrics and plots, for experiments and every kind of model."""
