# Kuan and Lewis, "Complex Texture Classification with Edge Information": each plate is cut into
# 16 tiles, 8 are indexed, and the other 8 look for them among the 15 best matches.
title: Retrieval of Brodatz textures
dataset:
  path: data/brodatz
  labels: '(D\d+)'
  resize: 512
  tiles: 128
descriptors: [edge_region, mrsar, sgf]
protocol:
  retrieval: {indexed: 8, top: 15, repeats: 3}
