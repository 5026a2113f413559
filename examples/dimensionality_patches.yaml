# Nsimba and Levada, "Nonlinear Dimensionality Reduction in Texture Classification: Is Manifold
# Learning Better Than PCA?": four reducers on raw patches, at 5 to 100 dimensions.
title: Is manifold learning better than PCA, on raw patches?
dataset:
  path: data/vistex
  labels: '(c\d+)_'
  # Ten classes, as in the paper's Salzburg set. Without this line, all are used.
  classes: [c001, c002, c003, c004, c005, c006, c007, c008, c009, c010]
descriptors:
  - patches: {size: 32}
reducers:
  - pca: &dimensions {n_components: {grid: [5, 10, 15, 20, 25, 30, 35, 40, 45, 50, 100]}}
  - isomap: *dimensions
  - lle: *dimensions
  - laplacian_eigenmaps: *dimensions
classifiers:
  - knn
  - naive_bayes
  - decision_tree
  - mlp: {learning_rate_init: 0.01}
protocol:
  k_fold: {folds: 5}
