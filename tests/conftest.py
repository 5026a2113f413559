import locale
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from texloom import _core

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TEXLOOM_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(autouse=True)
def _same_locale():
    """Writing DICOM with SimpleITK leaves the process in the C locale."""
    before = locale.setlocale(locale.LC_CTYPE)
    yield
    locale.setlocale(locale.LC_CTYPE, before)


@pytest.fixture(scope="session")
def data():
    """The folder of public texture sets: aerial, brodatz, outex13 and vistex."""
    if not os.environ.get("TEXLOOM_DATA"):
        pytest.skip("TEXLOOM_DATA does not name the folder of public texture sets")
    return Path(os.environ["TEXLOOM_DATA"])


@pytest.fixture(params=_core.simd_levels())
def simd_level(request):
    """Runs a test at each SIMD level of this processor."""
    _core.use_simd_level(request.param)
    yield request.param
    _core.use_simd_level(_core.simd_levels()[-1])


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs the command line in this process, which spares each test the imports."""
    import sklearn  # noqa: F401 (or a command would choose stand-ins for every later test)

    from texloom.cli import main

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["texloom", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return subprocess.CompletedProcess(arguments, ended.value.code or 0, *capsys.readouterr())

    return run
