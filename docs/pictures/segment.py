"""Strokes on a mosaic of generated textures, and the classes that they give another mosaic."""

import numpy as np

import texloom
from drawing import panels, save

image, truth = texloom.synthetic.mosaic(side=320)
other = np.rot90(texloom.synthetic.mosaic(seed=5, side=320)[0], 2)
y, x = np.indices(truth.shape)
strokes = truth * ((abs((y + 10 * np.sin(x / 14)) % 80 - 40) < 2.5) & (abs(x % 160 - 70) < 38))
model = texloom.train_segmenter([image], [strokes], score=False)
found = texloom.segment(model, other)

colors = model.legend.colors
figure, axes = panels(4, height=2.9)
axes[0].imshow(np.where(strokes[..., None], colors[strokes.astype(int) - 1], image))
axes[1].imshow(other)
axes[2].imshow(colors[found.codes])
axes[3].imshow(found.confidence, cmap="magma", vmin=0, vmax=1)
for one, title in zip(axes, ("Strokes", "Another image", "Its classes", "Confidence"), strict=True):
    one.set_title(title)
save(figure, __file__)
