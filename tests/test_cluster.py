"""A real scheduler and two workers on loopback. The workers start in a folder of their own."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest
import tifffile

import texloom
from folders import labelled, save
from idea import IDEA
from pictures import texture
from texloom.parallel import context
from texloom.parallel.cluster import on_cluster
from texloom.parallel.context import ClusterError
from texloom.parallel.ordered import in_order

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow


@contextmanager
def dask(folder, *arguments, first_on_path=None):
    paths = [first_on_path, *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(str(Path(path).absolute()) for path in paths if path),
        "TEXLOOM_CACHE": str(folder / "cache"),
        "DASK_TEMPORARY_DIRECTORY": str(folder),
    }
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    command = [sys.executable, "-m", "dask", *arguments, *local]
    with (folder / "log").open("a") as log:
        process = subprocess.Popen(command, cwd=folder, env=environment, stderr=log)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


class Pool:
    def __init__(self, folder, opened):
        self.folder, self.file = folder, str(folder / "scheduler.json")
        self.scheduler = opened.enter_context(
            dask(folder, "scheduler", "--port", "0", "--scheduler-file", self.file)
        )
        self.client = opened.enter_context(
            distributed.Client(scheduler_file=self.file, timeout=60, set_as_default=False)
        )
        self.address = self.client.scheduler.address

    def worker(self, threads=1, **options):
        arguments = ["--no-nanny", "--nthreads", str(threads), self.address]
        return dask(self.folder, "worker", *arguments, **options)

    def wait_for(self, count):
        while len(self.client.nthreads()) > count:
            time.sleep(0.05)
        self.client.wait_for_workers(count, timeout=60)


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    with ExitStack() as opened:
        pool = Pool(tmp_path_factory.mktemp("dask"), opened)
        for threads in (1, 2):
            opened.enter_context(pool.worker(threads))
        pool.wait_for(2)
        yield pool


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    """Named by relative paths, which mean nothing where the workers are."""
    monkeypatch.chdir(tmp_path)
    labelled(tmp_path / "photos")
    (tmp_path / "photos/moss/broken.png").write_bytes(b"not a picture")


@pytest.fixture
def both(pool, cli, monkeypatch):
    """Runs a command here and then on the cluster, where this process may describe nothing."""

    def run(*arguments, output, allowed=0):
        here = cli(*arguments, "-o", output)
        kept = Path(output).rename(f"here-{output}")
        described, describe = [], texloom.descriptors.base.KernelDescriptor.measure_all
        with monkeypatch.context() as patch:
            patch.setenv("TEXLOOM_CACHE", "unused")
            patch.setattr(
                texloom.descriptors.base.KernelDescriptor,
                "measure_all",
                lambda self, stacks: described.append(1) or describe(self, stacks),
            )
            there = cli(*arguments, "-o", output, "--scheduler", pool.address)
        assert (there.returncode, there.stdout) == (here.returncode, here.stdout)
        assert there.stderr == here.stderr
        assert len(described) <= allowed
        return kept, Path(output), there

    return run


def test_extract_gives_the_same_table_and_skips(both):
    here, there, done = both("extract", "photos", "-d", "lbp", "-d", "glcm", output="t.csv")
    assert here.read_bytes() == there.read_bytes()
    assert done.returncode == 1
    assert "skipped photos/moss/broken.png" in done.stderr


def test_the_command_in_its_own_process_runs_a_plugin(pool):
    """There a descriptor has stand-ins for its bases, and on a worker scikit-learn's classes."""
    command = ["extract", "photos/sand", "-d", "gabor", "-o", "t.npz", "--scheduler", pool.address]
    done = subprocess.run([sys.executable, "-m", "texloom", *command], capture_output=True)
    assert (done.returncode, done.stderr.count(b"\n")) == (0, 1)
    with np.load("t.npz") as table:
        assert (table["features"] == texloom.extract("photos/sand", "gabor").features).all()


@pytest.mark.parametrize("option", ["--masks", "--objects"])
def test_extract_with_companions(both, option):
    labels = np.zeros((32, 32), np.uint8)
    labels[:16], labels[20:, 4:], labels[18, 0] = 1, 2, 3
    save(Path("labels.png"), labels)
    here, there, done = both(
        "extract", "photos", "-d", "glcm", option, "labels.png", output="t.csv"
    )
    assert here.read_bytes() == there.read_bytes()
    assert ("object 3" in done.stderr) == (option == "--objects")


def test_inspect_gives_the_same_tables_and_heat(both):
    draw = texloom.inspection.surface
    texloom.train_detector([draw("paper", seed, 64)[0] for seed in range(6)]).save("model")
    spotted = draw("paper", 9, 64, defect="hole")[0]
    save(Path("parts/good.png"), draw("paper", 8, 64)[0])
    save(Path("parts/hole.png"), spotted)
    tifffile.imwrite("parts/strip.tif", np.tile(spotted, (1, 21, 1)))
    Path("parts/broken.png").write_bytes(b"not a picture")
    here, there, done = both("inspect", "model", "parts", output="found")
    assert (done.returncode, done.stdout) == (1, "2 of 3 defective\n")
    for name in "results.csv", "regions.csv", "heat/hole.png", "heat/strip.tif", "report.html":
        assert (here / name).read_bytes() == (there / name).read_bytes()


def test_extract_of_label_volumes(both):
    scan = np.random.default_rng(0).integers(0, 3000, (5, 20, 20), np.uint16)
    for name, array in ("scan.tif", scan), ("labels.tif", scan // 1000):
        tifffile.imwrite(name, array, imagej=True, metadata={"axes": "ZYX", "unit": "mm"})
    options = "--objects", "labels.tif", "-d", "radiomics", "-p", "spacing=0.8"
    here, there, done = both("extract", "scan.tif", *options, output="t.csv")
    assert (done.returncode, here.read_bytes()) == (0, there.read_bytes())


@pytest.mark.parametrize("late", ["colour", "deep"])
def test_a_late_image_of_another_kind_recalibrates(both, late):
    unsampled = np.random.default_rng(0).permutation(40)[-1]
    for place in range(40):
        gray = texture(seed=place)[..., 0].astype(np.uint16 if late == "deep" else np.uint8)
        odd = gray * 200 + 1 if late == "deep" else texture(seed=place)
        usual = gray * 257 if late == "deep" else gray
        save(Path(f"mixed/{place:02}.png"), odd if place == unsampled else usual)
    here, there, done = both("extract", "mixed", "-d", "color_stats", output="t.csv")
    assert here.read_bytes() == there.read_bytes()
    assert (done.returncode, len(there.read_text().splitlines())) == (0, 41)


def test_warnings_progress_and_the_first_error_reach_python(pool):
    dim = texloom.descriptor("lbp", value_range=(0, 1))
    steps = []
    with on_cluster(pool.client):
        with pytest.warns(texloom.RangeWarning, match="photos/sand/sand_[0-7].png") as caught:
            texloom.extract("photos/sand", dim, progress=lambda *step: steps.append(step))
        with pytest.raises(texloom.ImageError, match=r"^photos/moss/broken\.png"):
            texloom.extract("photos", "lbp")
    assert len(caught) == 8
    assert steps[-1] == ("describing", 8, 8)
    assert pool.client.status == "running"


@pytest.mark.parametrize("tiles", [0, 16])
def test_index_is_the_same_and_up_to_date(both, cli, tiles):
    # The quarters from which the metric is learned are described here.
    command = ["index", "photos", "-d", "lbp", "--tiles", tiles]
    here, there, _ = both(*command, output="i.db", allowed=1)
    found = [cli("search", index, "photos/sand/sand_0.png").stdout for index in (here, there)]
    assert found[0] == found[1]
    assert "sand_1" in found[0]
    assert "nothing changed" in cli(*command, "-o", there).stderr


@pytest.mark.parametrize("name", ["scene.tif", "scene.png"])
def test_map_is_the_same_file(both, name):
    save(Path(name), texture(300, 280))
    here, there, _ = both("map", name, "-w", 9, "-d", "lbp", output="m.tif")
    assert here.read_bytes() == there.read_bytes()
    assert tifffile.imread(there).std() > 0


def test_an_array_is_mapped_with_the_same_warning(pool):
    pixels, dim = texture(400, 400), texloom.descriptor("lbp", value_range=(0, 60))
    maps = []
    for scheduler in (None, pool.address):
        with on_cluster(scheduler), pytest.warns(texloom.RangeWarning, match="the image"):
            maps.append(texloom.texture_map(pixels, dim, 9, 4, tile=32))
    np.testing.assert_array_equal(*maps)


def test_run_gives_the_same_predictions_with_a_plugin_file(both):
    Path("idea.py").write_text(IDEA)
    spec = {
        "plugins": "idea.py",
        "dataset": {"path": "photos", "tiles": 16},
        "descriptors": [{"concat": ["idea", "lbp"]}],
        "classifiers": ["lda", "near"],
        "protocol": {"k_fold": {"folds": 3}},
    }
    Path("spec.yaml").write_text(json.dumps(spec))
    here, there, done = both("run", "spec.yaml", output="results")
    assert (here / "predictions.csv").read_bytes() == (there / "predictions.csv").read_bytes()
    assert done.stderr.count("too near") == 1


def test_a_killed_worker_loses_nothing(pool):
    """It dies inside a task, while it holds a large array and results that were not fetched."""
    table = np.arange(100_000.0)
    with pool.worker() as doomed, on_cluster(pool.address):
        pool.wait_for(3)
        victim = doomed.pid

        def work(job):
            if os.getpid() == victim:
                os._exit(9)
            return table[job]

        with in_order(work, range(50), 1, portable=True) as done:
            assert list(done) == list(range(50))
        assert doomed.wait(10) == 9
    pool.wait_for(2)


def test_a_worker_killed_during_extract_changes_nothing(pool):
    expected = texloom.extract("photos", "lbp", on_error=id)
    with pool.worker() as doomed:
        pool.wait_for(3)

        def kill(stage, done, total):
            if stage == "describing":
                doomed.kill()

        with on_cluster(pool.address):
            table = texloom.extract("photos", "lbp", on_error=id, progress=kill)
    pool.wait_for(2)
    assert table.paths == expected.paths
    np.testing.assert_array_equal(table.features, expected.features)


def test_only_a_few_tasks_run_ahead(pool):
    gathered = []
    with on_cluster(pool.address):
        cluster = context.current.get()
        stream = cluster.stream(list, range(10**6), lambda some: gathered.extend(some) or some)
        assert next(stream) == 0
        stream.close()
    assert len(gathered) < 20


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("__version__ = '0.0.1'", "has texloom 0.0.1, and this machine has"),
        ("raise ModuleNotFoundError('No module named texloom')", "cannot import texloom"),
    ],
)
def test_a_worker_with_another_texloom_or_none_is_named(pool, cli, tmp_path, source, message):
    (tmp_path / "texloom.py").write_text(source)
    with ExitStack() as opened, on_cluster(pool.address):
        opened.enter_context(pool.worker(first_on_path=tmp_path))
        pool.wait_for(3)
        with pytest.raises(ClusterError, match=f"the worker tcp://127.0.0.1:.* {message}"):
            texloom.extract("photos/sand", "lbp")
        done = cli("extract", "photos", "-o", "t.csv", "--scheduler", pool.address)
    pool.wait_for(2)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert message in done.stderr


def test_a_plugin_that_the_workers_lack_stops_a_run(pool):
    import toys

    with texloom.plugins.registry.extended() as components, on_cluster(pool.address):
        components.add("toys", toys.Plugin())
        with pytest.raises(ClusterError, match="cannot import toys; install the same plugins"):
            texloom.extract("photos/sand", "steps")


def test_another_version_of_a_plugin_stops_a_run(pool, monkeypatch):
    monkeypatch.setattr("texloom.base.hashing.of_source", lambda package: "edited")
    spec = {"dataset": "photos", "descriptors": ["lbp", "gabor"]}
    with on_cluster(pool.address), pytest.raises(ClusterError, match="plugin texloom_gabor"):
        texloom.run(spec)


@pytest.mark.skipif(not Path("/proc/self/cwd").exists(), reason="needs Linux")
@pytest.mark.parametrize("command", [["extract", "-d", "lbp"], ["map", "-w", 5]])
def test_files_that_the_workers_cannot_see_get_one_message(pool, cli, command):
    """The same absolute path leads to the photos here, and nowhere on a worker."""
    path = "/proc/self/cwd/photos/sand" + "/sand_0.png" * (command[0] == "map")
    output = Path("t.tif" if command[0] == "map" else "t.csv")
    done = cli(*command, path, "-o", output, "--scheduler", pool.address)
    assert done.returncode == 2
    assert f"cannot read {path}" in done.stderr.splitlines()[-1]
    assert "skipped" not in done.stderr
    assert not output.exists()


def test_no_workers_a_deadly_task_and_a_lost_scheduler(tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    monkeypatch.setattr("texloom.parallel.connection.RETURN_SECONDS", 0.1)
    with ExitStack() as opened:
        own = Pool(tmp_path, opened)
        with pytest.raises(ClusterError, match="has no workers; start some"):
            opened.enter_context(on_cluster(own.client, timeout=0.1))
        opened.enter_context(own.worker())
        own.wait_for(1)
        own.client.close()
        opened.enter_context(on_cluster(own.address, timeout=1))
        with pytest.raises(ClusterError, match="the same work has killed"):
            list(context.current.get().stream(lambda _: os._exit(9), [9]))
        with pytest.raises(ClusterError, match="has no workers"):
            texloom.extract("photos/sand", "lbp")
        own.scheduler.kill()
        own.scheduler.wait()
        with pytest.raises(ClusterError, match="lost the scheduler"):
            texloom.extract("photos/sand", "lbp")


def test_an_unreachable_scheduler():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{listener.getsockname()[1]}"
    refusal = pytest.raises(ClusterError, match=f"no scheduler answers at {address}")
    with refusal, on_cluster(address, timeout=0.2):
        pass


def test_an_empty_address_and_a_missing_extra(cli, monkeypatch):
    command = ["extract", "photos", "-o", "t.csv", "--scheduler", ""]
    assert "'' is not a scheduler's address" in cli(*command).stderr
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install 'texloom[dask]'" in cli(*command).stderr
