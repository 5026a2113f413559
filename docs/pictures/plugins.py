"""What the guide's descriptor measures in three textures."""

import re
from pathlib import Path

from drawing import panels, save
from texloom.synthetic import texture

guide = (Path(__file__).parents[1] / "guides" / "plugins.md").read_text(encoding="utf-8")
plugin = {"__name__": __name__}
exec(re.search(r"(?s)```python\n(.*?)```", guide)[1], plugin)

names = ["sand", "bark", "coral"]
images = [texture(name) for name in names]
rows = plugin["Textons"]().fit(images).transform(images)

figure, axes = panels(6, height=2)
for name, image, row, left, right in zip(names, images, rows, axes[::2], axes[1::2], strict=True):
    left.imshow(image)
    left.set_title(name)
    right.bar(range(len(row)), row)
    right.set(ylim=(0, rows.max()), xlabel="word", box_aspect=1)
save(figure, __file__)
