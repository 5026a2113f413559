"""Install texloom without extras into a new environment outside the checkout, and use it there.

Usage: python .ci/try_install.py WHEEL|SDIST|git+URL
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import venv
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = ROOT / "python" / "texloom"


class Environment:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        venv.create(folder / "venv", with_pip=True, symlinks=os.name != "nt")
        self._programs = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
        self._variables = {name: v for name, v in os.environ.items() if name != "PYTHONPATH"}
        self._variables["TEXLOOM_CACHE"] = str(folder / "cache")

    def run(self, program: str, *arguments: str, status: int = 0) -> str:
        """Standard output or, of a command that should fail, standard error."""
        print("$", program, *arguments, flush=True)
        done = subprocess.run(
            [self._programs / program, *arguments],
            cwd=self.folder,
            env=self._variables,
            capture_output=True,
            text=True,
            errors="replace",
        )
        require(done.returncode == status, f"status {done.returncode}\n{done.stdout}{done.stderr}")
        return done.stderr if status else done.stdout

    def texloom(self, arguments: str, status: int = 0) -> str:
        return self.run("texloom", *arguments.split(), status=status)

    def rows(self, table: str) -> list[dict[str, str]]:
        with (self.folder / table).open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))


def require(holds: object, complaint: str) -> None:
    if not holds:
        sys.exit(f"failed: {complaint}")


def check_files(environment: Environment) -> None:
    """Stubs, templates and the search page are installed, and nothing that the source lacks."""
    code = "import sysconfig; print(sysconfig.get_path('platlib'))"
    libraries = environment.run("python", "-c", code).strip()
    (package,) = metadata.distributions(name="texloom", path=[libraries])
    require("-abi3-" in package.read_text("WHEEL"), "the wheel is not abi3")
    installed = {Path(*file.parts[1:]) for file in package.files if file.parts[0] == "texloom"}
    source = {file.relative_to(PACKAGE) for file in PACKAGE.rglob("*") if file.is_file()}
    odd = sorted(str(f) for f in installed ^ source if f.suffix not in (".pyc", ".pyd", ".so"))
    require(not odd, f"the package and the source differ in {odd}")


def check_demo(environment: Environment) -> None:
    environment.texloom("demo -o demo")
    results = json.loads(next(environment.folder.glob("demo/**/results.json")).read_bytes())
    accuracies = [result["accuracy"] for result in results["results"]]
    require(max(accuracies) > 0.9, f"the demo's accuracies are {accuracies}")
    require(any(environment.folder.glob("demo/**/report.html")), "the demo wrote no report")


def check_plugin(environment: Environment) -> None:
    texloom = environment.texloom
    listed = json.loads(texloom("plugins --json"))
    broken = [item for items in listed.values() for item in items if "error" in item]
    require(not broken, f"some components do not load: {broken}")

    texloom("extract demo/images -d gabor -o features.csv")
    first = environment.rows("features.csv")[0]
    require("w3_d0" in first, f"the table's columns are {list(first)}")
    image = Path(first["path"])

    texloom("train demo/images -d gabor -o model")
    texloom("predict model demo/images -o labels.csv")
    right = [
        row["label"] == Path(row["path"]).parent.name for row in environment.rows("labels.csv")
    ]
    require(sum(right) > len(right) / 2, f"{sum(right)} of {len(right)} training images are right")

    texloom("index demo/images -d gabor -o index")
    nearest = json.loads(texloom(f"search index {image} --json"))["matches"][0]
    require(Path(nearest["path"]).name == image.name, f"{image} is nearest to {nearest}")

    texloom(f"map {image} -d gabor --window 32 --step 16 -o map.tif")
    require((environment.folder / "map.tif").stat().st_size, "the map is empty")
    require("[serve]" in texloom("serve index", status=2), "a missing extra is not named")


def main(source: str) -> None:
    source = source if "://" in source else str(Path(source).resolve())
    with tempfile.TemporaryDirectory() as folder:
        environment = Environment(Path(folder))
        for package in (source, str(ROOT / "plugins" / "gabor")):
            environment.run("python", "-m", "pip", "install", "--no-compile", package)
        check_files(environment)
        check_demo(environment)
        check_plugin(environment)
    print("The installation works.")


if __name__ == "__main__":
    main(*sys.argv[1:])
