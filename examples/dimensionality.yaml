# Nsimba and Levada, "Nonlinear Dimensionality Reduction in Texture Classification: Is Manifold
# Learning Better Than PCA?": four reducers at 1 to 10 dimensions, under four classifiers.
title: Is manifold learning better than PCA?
dataset:
  path: data/vistex
  labels: '(c\d+)_'
  # Ten classes, as in the paper's Salzburg set. Without this line, all are used.
  classes: [c001, c002, c003, c004, c005, c006, c007, c008, c009, c010]
descriptors:
  - concat: [glcm, haralick, hog, lbp]
reducers:
  - pca: &dimensions {n_components: {grid: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]}}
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
