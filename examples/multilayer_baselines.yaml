# From Table 4 of Scabini et al., "Multilayer Complex Network Descriptors for Color-Texture
# Characterization": the multilayer network against the grey one and colour statistics.
title: Multilayer networks against their baselines
datasets:
  - {path: data/vistex, labels: '(c\d+)_'}
  - {path: data/outex13, labels: '(c\d+)_'}
descriptors: [multilayer_cn, gray_cn, color_stats]
classifiers:
  - lda
  - lda: {ridge: 0}  # the paper's
protocol: leave_one_out
