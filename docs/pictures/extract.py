"""Images of four textures, plotted by two of their Haralick features."""

from matplotlib.figure import Figure

import texloom
from drawing import save
from texloom.synthetic import texture

figure = Figure(figsize=(10, 3.8), layout="constrained")
axes = figure.subplot_mosaic(
    [["bark", "coral", "plot"], ["moss", "sand", "plot"]], width_ratios=[1, 1, 3.5]
)
plot = axes.pop("plot")
haralick = texloom.descriptor("haralick", levels=32)
for number, (name, example) in enumerate(axes.items()):
    images = [texture(name, seed) for seed in range(20)]
    columns = haralick.fit_transform(images).T
    features = dict(zip(haralick.get_feature_names_out(), columns, strict=True))
    plot.scatter(features["contrast_d1"], features["entropy_d1"], color=f"C{number}", label=name)
    example.imshow(images[0])
    example.set_title(name, color=f"C{number}")
    example.set_axis_off()
plot.set(xlabel="contrast_d1", ylabel="entropy_d1")
plot.spines[["top", "right"]].set_visible(False)
plot.legend(frameon=False)
save(figure, __file__)
