# `--data DIR` names the folder that holds the four sets. Allow ten minutes of one core.
title: ResNet-50 beside ring_cn, by leave-one-out
datasets:
  - {path: data/outex13, labels: '(c\d+)_'}
  - {path: data/vistex, labels: '(c\d+)_'}
  - {path: data/brodatz, labels: '(D\d+)', resize: 512, tiles: 128}
  - {path: data/aerial}
descriptors:
  - ring_cn
  - deep: {model: timm/resnet50.a1_in1k}
classifiers: [lda]
protocol: leave_one_out
