# Table 3 of Scabini et al., "Multilayer Complex Network Descriptors for Color-Texture
# Characterization": three sets of radii by five sets of networks. The features are computed once.
title: Multilayer networks, by radii and networks
datasets:
  - {path: data/vistex, labels: '(c\d+)_'}
  - {path: data/outex13, labels: '(c\d+)_'}
descriptors:
  - multilayer_cn:
      radii: {grid: [[1, 2, 3, 4], [1, 2, 3, 4, 5], [1, 2, 3, 4, 5, 6]]}
      networks: {grid: [[W], [B], [W, B], [N], [N, W, B]]}
classifiers:
  - lda: {ridge: 0}
protocol: leave_one_out
