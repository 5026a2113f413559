# The default descriptor and classifier on the four sets that guided the descriptor's design.
# `--data DIR` names the folder that holds them.
title: ring_cn by leave-one-out
datasets:
  - {path: data/outex13, labels: '(c\d+)_'}
  - {path: data/vistex, labels: '(c\d+)_'}
  - {path: data/brodatz, labels: '(D\d+)', resize: 512, tiles: 128}
  - {path: data/aerial}
descriptors:
  - ring_cn
  - lbp: {points: [8, 16, 24], radius: [1, 2, 3]}
