import os
import subprocess
import sys

import pytest

from texloom._utils.scalars import parse_pairs


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("032", 32),
        ("1e-3", 0.001),
        ("1, 2", [1, 2]),
        ("[1]", [1]),
        ("(31,15)", [31, 15]),
        ("None", None),
        ("N,W", ["N", "W"]),
        ("True", True),
        ("lbp,{hog: {cell: 4}}", ["lbp", {"hog": {"cell": 4}}]),
    ],
)
def test_a_parameter_is_read_as_it_was_meant(text, value):
    assert parse_pairs([f"key={text}"]) == {"key": value}


def test_a_file_name_cannot_drive_the_terminal(cli, tmp_path):
    done = cli("show", tmp_path / "\x1b[2J.png", "-o", tmp_path / "out.png")
    assert "\\x1b[2J.png" in done.stderr


def test_ctrl_c_does_not_pass_for_done(cli, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("texloom.synthetic.write_samples", interrupt)
    assert cli("samples").returncode == 130


@pytest.mark.skipif(sys.platform == "win32", reason="Windows reports a closed pipe otherwise")
@pytest.mark.parametrize("command", ["cache", "schema"])
def test_a_closed_pipe_is_not_taken_for_done(command):
    reading, writing = os.pipe()
    os.close(reading)
    words = [sys.executable, "-m", "texloom", command]
    done = subprocess.run(words, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")
