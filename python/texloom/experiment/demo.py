"""A small experiment that needs no download."""

import io
from pathlib import Path

import PIL.Image

from texloom import synthetic
from texloom._utils import kinds
from texloom._utils.files import atomic, together
from texloom._utils.outputs import check_outputs
from texloom.errors import TexloomError
from texloom.experiment.output_files import check_folder

IMAGES_A_CLASS = 16

SPEC = """\
# Synthetic textures, whose colours say nothing of their class: only the arrangement does.
dataset:
  path: images
descriptors:
  - color_stats       # colour alone
  - lbp               # grey texture alone
  - multilayer_cn: {radii: [1, 2, 3]}
protocol: leave_one_out
"""


def write_demo(folder: Path, *, force: bool = False) -> Path:
    """Write synthetic images, a folder a class, and a spec for them. Returns the spec's path."""
    spec = folder / "demo.yaml"
    files = {spec: SPEC.encode()}
    for name in synthetic.CLASSES:
        for seed in range(IMAGES_A_CLASS):
            encoded = io.BytesIO()
            PIL.Image.fromarray(synthetic.texture(name, seed)).save(encoded, "PNG")
            files[folder / "images" / name / f"{name}{seed:02}.png"] = encoded.getvalue()
    if not force and spec.exists() and spec.read_text(errors="replace") != SPEC:
        raise TexloomError(f"{spec} has been edited; use `texloom run` on it, or another folder")
    if not spec.exists() and (folder / "images").exists():
        raise TexloomError(f"{folder / 'images'} is not the demo's; choose another folder")
    own = [(path, kinds.exactly("demo file", content)) for path, content in files.items()]
    check_outputs(own, force=force)
    check_folder(folder, force=force)
    with together():
        for path, content in files.items():
            with atomic(path) as draft:
                draft.write_bytes(content)
    return spec
