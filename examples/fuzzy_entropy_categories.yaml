# Pham's four categories of Brodatz plates, told apart by fuzzy metric entropy and the nearest
# neighbour. The report draws the tree of the categories' means.
title: Fuzzy metric entropy of four categories of texture
dataset:
  path: data/brodatz
  labels:
    fine-periodic: [D3, D6, D14, D17, D21, D34, D36, D38, D49, D52]
    fine-aperiodic: [D4, D9, D16, D19, D24, D26, D28, D29, D32, D39]
    coarse-periodic: [D1, D8, D10, D11, D18, D20, D22, D25, D35, D47]
    coarse-aperiodic: [D2, D5, D7, D12, D13, D15, D23, D27, D31]
descriptors:
  - fuzzy_entropy: {length: {grid: [12, 64, 640]}}  # 640 is a whole line, as in the paper
classifiers:
  - knn: {n_neighbors: 1}
protocol: leave_one_out
