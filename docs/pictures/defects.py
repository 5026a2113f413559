"""Generated surfaces with defects, and their heat maps."""

import texloom
from drawing import panels, save
from texloom.inspection import surface
from texloom.inspection.pictures import overlay

cases = {"weave": "scratch", "paper": "stain", "steel": "hole"}
figure, axes = panels(3, 2, height=5)
for (above, below), (name, defect) in zip(axes.T, cases.items(), strict=True):
    detector = texloom.train_detector([surface(name, seed)[0] for seed in range(20)])
    image, truth = surface(name, 99, defect=defect)
    found = detector.inspect(image)
    top = min(80, max(0, int(truth.nonzero()[0].mean()) - 88))
    above.imshow(image)
    below.imshow(overlay(image, found.heat / found.threshold, [one.box for one in found.regions]))
    above.set(title=f"{name.capitalize()}: {defect}", ylim=(top + 175, top))
    below.set(
        xlabel=f"score {found.score:.1f}, threshold {found.threshold:.1f}", ylim=(top + 175, top)
    )
save(figure, __file__)
