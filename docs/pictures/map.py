"""Maps of three of scikit-image's sample photographs, which are in the public domain (CC0)."""

import numpy as np
import skimage.data

import texloom
from drawing import panels, save

samples = skimage.data.brick(), skimage.data.grass(), skimage.data.gravel()
scene = np.vstack([image[:150, :450] for image in samples])
names = ["contrast", "entropy", "correlation"]
haralick = texloom.descriptor("haralick", levels=32)
values = texloom.texture_map(scene, haralick, window=21, features=[f"{name}_d1" for name in names])

figure, (first, *others) = panels(4, height=2.9)
first.imshow(scene, cmap="gray")
first.set_title("Brick, grass, gravel")
for axes, name, band in zip(others, names, np.moveaxis(values, 2, 0), strict=True):
    low, high = np.nanpercentile(band, [1, 99])
    axes.imshow(band, cmap="magma", vmin=low, vmax=high)
    axes.set_title(name.capitalize())
save(figure, __file__)
