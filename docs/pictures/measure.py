import numpy as np
from scipy import ndimage

import texloom
from drawing import panels, save

rng = np.random.default_rng(3)
y, x = np.mgrid[:240, :320]
image, labels = rng.normal(100, 8, y.shape), np.zeros(y.shape, int)
for number, (row, column) in enumerate(np.ndindex(4, 5), start=1):
    centre, radii = (
        rng.normal((30 + 60 * row, 32 + 64 * column), 1.5),
        rng.uniform(18, 25, 2),
    )
    inside = np.hypot((y - centre[0]) / radii[0], (x - centre[1]) / radii[1]) < 1
    grain = ndimage.gaussian_filter(rng.normal(size=y.shape), rng.uniform(0.5, 2.5))
    image[inside], labels[inside] = 400 + 80 * grain[inside] / grain.std(), number

feature = texloom.measure(image, labels)["cm_corr_2D_avg"]
figure, axes = panels(3, height=2.8)
shown = [
    ("Cells", image, "gray"),
    ("Their labels", np.ma.masked_equal(labels, 0), "tab20"),
    ("GLCM correlation: light is coarse", np.append(np.nan, feature)[labels], "viridis"),
]
for axis, (title, pixels, colors) in zip(axes, shown, strict=True):
    axis.imshow(pixels, cmap=colors, interpolation="nearest")
    axis.set_title(title)
save(figure, __file__)
