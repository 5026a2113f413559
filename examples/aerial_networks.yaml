# Favorskaya and Zhukovskaya's comparison on aerial textures: multiscale networks with the
# Minkowski classifier, against histogram statistics with a perceptron of three hidden layers.
title: Multiscale networks on aerial textures
dataset: data/aerial  # a subfolder for each class
descriptors:
  - multiscale_cn: {radius: {tune: [2, 3]}, quantile: {tune: [0.25, 0.5, 0.75]}}
  - histogram_stats
classifiers:
  - minkowski
  - mlp: {hidden_layer_sizes: [32, 32, 32], learning_rate_init: 0.01}
  - lda
protocol:
  holdout: {test: 0.3, repeats: 3}
