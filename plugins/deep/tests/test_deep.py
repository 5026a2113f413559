import json
import os
import pickle
import socket
import subprocess
import sys
import urllib.error
from pathlib import Path

import huggingface_hub
import numpy as np
import PIL.Image
import pytest
import safetensors.torch
import timm
import torch
import torchvision
from torchvision.models.feature_extraction import create_feature_extractor
from torchvision.transforms import functional

import texloom
from texloom import ParameterError, TexloomError, synthetic
from texloom_deep import network, running, zoo

NAME = "timm/resnet18.a1_in1k"
IMAGES = [synthetic.texture(name, 0)[:90, :70] for name in synthetic.CLASSES][:3]
SMALL = {"model": NAME, "size": 64}


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    monkeypatch.setenv("TEXLOOM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("TEXLOOM_DEEP_DEVICE", "cpu")
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    network._kept.cache_clear()

    def unreachable(*_, **__):
        raise urllib.error.URLError("no route")

    monkeypatch.setattr(torch.hub, "download_url_to_file", unreachable)


def checkpoint(name):
    """Where torchvision keeps a model's default weights."""
    url = torchvision.models.get_model_weights(name).DEFAULT.url
    file = Path(torch.hub.get_dir(), "checkpoints", url.rpartition("/")[2])
    file.parent.mkdir(parents=True, exist_ok=True)
    return file


def resnet18_weights():
    return safetensors.torch.load_file(huggingface_hub.hf_hub_download(NAME, "model.safetensors"))


def expected(forward, transform):
    with torch.inference_mode():
        return forward(torch.stack([transform(PIL.Image.fromarray(i)) for i in IMAGES])).numpy()


def timm_transform(module, size=224):
    config = {**timm.data.resolve_model_data_config(module), "input_size": (3, size, size)}
    return timm.data.create_transform(**{**config, "crop_mode": "squash", "crop_pct": 1})


def assert_close(rows, wanted):
    assert not np.allclose(wanted[0], wanted[1], rtol=1e-3, atol=0)
    np.testing.assert_allclose(rows, wanted, atol=1e-4 * np.abs(wanted).max())


def run(*arguments, **variables):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


def imported(done):
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_it_keeps_the_contract():
    texloom.testing.check_descriptor(texloom.descriptor("deep", model=NAME))


@pytest.mark.parametrize("name", running.COMPILED[1:])
def test_it_equals_timm_with_timms_own_preprocessing(name):
    module = timm.create_model(f"hf-hub:{name}", pretrained=True, num_classes=0).eval()
    wanted = expected(module, timm_transform(module))
    assert_close(texloom.descriptor("deep", model=name).transform(IMAGES), wanted)
    assert_close(network.load(name, 224).features(IMAGES, 1), wanted)


def test_the_default_is_the_mean_of_dinov2s_patches_after_two_blocks():
    module = timm.create_model("vit_small_patch14_dinov2.lvd142m", True, img_size=168).eval()
    seen = []
    for block in (module.blocks[3], module.blocks[7]):
        block.register_forward_hook(lambda _, __, tokens: seen.append(module.norm(tokens)[:, 1:]))
    own = expected(module, timm_transform(module, 168))
    wanted = torch.cat(seen, 2).mean(1).numpy()
    assert_close(texloom.descriptor("deep").transform(IMAGES), wanted)
    assert_close(texloom.descriptor("deep", blocks="last").transform(IMAGES), own)
    error = np.linalg.norm(texloom.descriptor("deep", precision="int8").transform(IMAGES) - wanted)
    assert 0.001 < error / np.linalg.norm(wanted - wanted.mean(0)) < 0.15


def test_int8_keeps_the_contract_and_is_for_the_default_model():
    texloom.testing.check_descriptor(texloom.descriptor("deep", precision="int8"))
    with pytest.raises(ParameterError, match="int8 is for the default model"):
        texloom.descriptor("deep", model=NAME, precision="int8")


def test_a_graph_is_compiled_once_and_again_if_it_is_damaged(tmp_path):
    PIL.Image.fromarray(IMAGES[0]).save(image := tmp_path / "a.png")

    def needs_torch(table):
        done = run(
            *("-X", "importtime", "-m", "texloom", "extract", image, "-d", "deep", "--no-cache"),
            *("-p", f"model={NAME}", "-o", tmp_path / table),
            HF_ASSETS_CACHE=str(tmp_path / "assets"),
        )
        assert done.returncode == 0, done.stderr
        said = [line for line in done.stderr.splitlines() if not line.startswith("import time")]
        assert all(line.startswith(("compiling", "wrote")) for line in said)
        return "torch" in imported(done)

    assert [needs_torch("0.csv"), needs_torch("1.csv")] == [True, False]
    [kept] = (tmp_path / "assets" / "texloom-deep").iterdir()
    with kept.open("r+b") as file:
        file.seek(1 << 20)
        file.write(bytes(1000))
    assert needs_torch("2.csv")
    assert len({(tmp_path / f"{number}.csv").read_text() for number in range(3)}) == 1


def test_a_graph_that_cannot_be_kept_still_runs_and_reports_to_nobody(tmp_path):
    (tmp_path / "file").touch()
    code = f"""
import os, numpy, texloom
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
row = texloom.descriptor("deep", **{SMALL}).describe(numpy.zeros((9, 9), "u1"))
print(len(row), os.environ["ORT_DISABLE_TELEMETRY"])
"""
    done = run("-c", code, HF_ASSETS_CACHE=str(tmp_path / "file"))
    assert done.stdout == "512 1\n"
    assert "set HF_ASSETS_CACHE" in done.stderr


@pytest.mark.parametrize("stored", sorted(Path(__file__).parent.glob("stored/*.calibration")))
def test_a_stored_descriptor_keeps_its_network_pooling_and_precision(stored):
    pixels = (np.indices((60, 50, 3)) ** 2).sum(axis=0).astype(np.uint8)
    wanted = np.loadtxt(stored.with_suffix(".txt"))
    found = texloom.tables.load_calibration(stored).describe(pixels)
    # On this image, int8 is up to 0.7 from float32.
    tolerance = 0.2 if "int8" in stored.name else 1e-3
    np.testing.assert_allclose(found[:: len(found) // 16], wanted, atol=tolerance)


def test_blocks_that_a_network_lacks_are_refused():
    with pytest.raises(ParameterError, match="vision transformers, not timm/resnet18"):
        texloom.descriptor("deep", model=NAME, blocks=2).fit(IMAGES)
    with pytest.raises(ParameterError, match="has only 12"):
        texloom.descriptor("deep", blocks=[4, 13]).fit(IMAGES)


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("test_vit.r160_in1k", 64),  # Tokens, and a size that it was not trained at.
        ("swin_tiny_patch4_window7_224.ms_in1k", 224),  # Channels last.
        ("crossvit_9_240.in1k", 240),  # Two branches.
    ],
)
def test_other_kinds_of_timm_model_pool_as_timm_does(name, size, tmp_path, monkeypatch):
    torch.manual_seed(0)
    safetensors.torch.save_model(timm.create_model(name), file := str(tmp_path / "w.safetensors"))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_, **__: file)
    module = timm.create_model(
        name, True, pretrained_cfg_overlay={"file": file}, num_classes=0, img_size=size
    ).eval()
    rows = texloom.descriptor("deep", model=f"timm/{name}", size=size).transform(IMAGES)
    assert_close(rows, expected(module, timm_transform(module, size)))


@pytest.mark.parametrize(
    ("name", "last_maps"),
    [
        ("resnet18", "layer4"),
        ("alexnet", "features"),
        ("squeezenet1_1", "features"),
        ("shufflenet_v2_x0_5", "conv5"),
    ],
)
def test_a_torchvision_model_gives_the_means_of_its_last_maps(name, last_maps):
    torch.manual_seed(0)
    module = torchvision.models.get_model(name)
    # Untrained networks with untrained statistics map every image to the same row.
    for layer in module.modules():
        layer.momentum = 1
    with torch.no_grad():
        module(torch.randn(2, 3, 224, 224))
    torch.save(module.state_dict(), checkpoint(name))
    maps = create_feature_extractor(module.eval(), [last_maps])
    own = torchvision.models.get_model_weights(name).DEFAULT.transforms()

    def transform(picture):
        resized = functional.resize(picture, [224, 224], own.interpolation)
        return functional.normalize(functional.to_tensor(resized), own.mean, own.std)

    rows = texloom.descriptor("deep", model=f"torchvision/{name}").transform(IMAGES)
    assert_close(rows, expected(lambda images: maps(images)[last_maps].mean((2, 3)), transform))


def test_rows_do_not_depend_on_torchs_threads_which_are_left_as_they_were():
    loaded, before, rows = network.load(NAME, 224), torch.get_num_threads(), []
    for threads in (1, 3):
        torch.set_num_threads(threads)
        rows.append(loaded.features(IMAGES, threads))
        assert torch.get_num_threads() == threads
    torch.set_num_threads(before)
    np.testing.assert_array_equal(*rows)


def test_the_batches_that_a_gpu_gets_give_each_image_its_own_row():
    loaded = network.load(NAME, 64)
    rows = loaded.in_batches(IMAGES, 2)
    np.testing.assert_array_equal(rows, [loaded.in_batches([image], 2)[0] for image in IMAGES])
    assert_close(rows, loaded.singly(IMAGES, 1))


def test_grey_is_repeated_and_other_bands_must_be_chosen():
    deep, gray = texloom.descriptor("deep", **SMALL), IMAGES[0][..., 0]
    np.testing.assert_array_equal(deep.describe(gray), deep.describe(np.dstack([gray] * 3)))
    five = np.dstack([IMAGES[0], gray, gray])
    with pytest.raises(TexloomError, match="have 5; choose them with `bands`"):
        deep.describe(five)
    chosen = texloom.descriptor("deep", bands=[0, 1, 2], **SMALL)
    np.testing.assert_array_equal(chosen.describe(five), deep.describe(IMAGES[0]))


def test_a_model_is_saved_without_the_weights_and_predicts_offline(tmp_path):
    for name in list(synthetic.CLASSES)[:2]:
        (folder := tmp_path / "images" / name).mkdir(parents=True)
        for seed in range(5):
            PIL.Image.fromarray(synthetic.texture(name, seed)).save(folder / f"{seed}.png")
    model = texloom.train(tmp_path / "images", descriptor=texloom.descriptor("deep", **SMALL))
    model.save(file := tmp_path / "model")
    assert max(file.stat().st_size, len(pickle.dumps(model.descriptor))) < 1 << 20
    table = tmp_path / "labels.csv"
    done = run("-m", "texloom", "predict", file, folder / "0.png", "-o", table, HF_HUB_OFFLINE="1")
    assert done.returncode == 0, done.stderr
    assert f",{name}," in table.read_text()


def test_a_fitted_descriptor_keeps_to_its_weights():
    torch.save(weights := resnet18_weights(), checkpoint("resnet18"))
    fitted = texloom.descriptor("deep", model="torchvision/resnet18", size=64).fit(IMAGES)
    assert fitted.model_ == "torchvision/resnet18.IMAGENET1K_V1"
    weights["conv1.weight"] = weights["conv1.weight"] * 2
    torch.save(weights, checkpoint("resnet18"))
    network._kept.cache_clear()
    with pytest.raises(TexloomError, match="not those that the descriptor was fitted with"):
        fitted.transform(IMAGES)


@pytest.mark.parametrize(
    "name",
    [
        "hf-hub:someone/model",
        "someone/model",
        "timm/hf-hub:someone/model",
        "timm/local-dir:weights",
        "timm/resnet18.a1_in1k@main",
        "timm/../weights.pth",
        "torchvision/resnet18.__class__",
        "torchvision/fasterrcnn_resnet50_fpn",
        "",
    ],
)
def test_only_a_listed_name_is_taken_whether_as_a_parameter_or_as_saved_state(name, monkeypatch):
    fitted = texloom.descriptor("deep", **SMALL).fit(IMAGES)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", None)
    with pytest.raises(ParameterError, match="unknown model"):
        texloom.descriptor("deep", model=name)
    with pytest.raises(ParameterError, match="unknown model"):
        fitted.set_state({**fitted.get_state(), "model_": name}).transform(IMAGES)


def test_every_name_stands_for_a_full_one():
    names = zoo._full_names()
    assert all(names[full] == full and "." in full for full in names.values())
    assert zoo.full_name("timm/resnet18") == NAME


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("resnet50", "timm/resnet50"),
        ("timm/resnet18.a1_ink1", NAME),
        ("torchvision/VGG19", "torchvision/vgg19"),
    ],
)
def test_a_misspelt_name_gets_the_nearest(typed, meant):
    with pytest.raises(ParameterError, match=f"did you mean '{meant}'"):
        texloom.descriptor("deep", model=typed)


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    torch.save({"conv1.weight": Trap()}, checkpoint("resnet18"))
    before = dict(os.environ)
    with pytest.raises(TexloomError, match="if its weights are damaged"):
        texloom.descriptor("deep", model="torchvision/resnet18").fit(IMAGES)
    assert not (tmp_path / "sprung").exists()
    assert os.environ == before


def test_torchvision_without_a_network_says_so_on_standard_error_alone(capsys):
    with pytest.raises(TexloomError, match=r"cannot be downloaded; check the network.*no route"):
        texloom.descriptor("deep", model="torchvision/resnet18").fit(IMAGES)
    assert not capsys.readouterr().out


def test_timm_without_a_network_says_so(tmp_path):
    PIL.Image.fromarray(IMAGES[0]).save(image := tmp_path / "a.png")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        done = run(
            *("-m", "texloom", "extract", image, "-d", "deep", "-o", tmp_path / "t.csv"),
            HF_ENDPOINT=f"http://127.0.0.1:{deaf.getsockname()[1]}",
            HF_HUB_CACHE=str(tmp_path / "empty"),
        )
    assert done.returncode == 2
    assert "cannot be downloaded; check the network" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_size_or_device_that_will_not_do_is_named(monkeypatch):
    torch.save(torchvision.models.alexnet().state_dict(), checkpoint("alexnet"))
    with pytest.raises(TexloomError, match=r"cannot run with size=32 on cpu.*try size=224"):
        texloom.descriptor("deep", model="torchvision/alexnet", size=32).fit(IMAGES)
    for device, message in {"gpu": "such as cpu", "cuda:99": "on cuda:99"}.items():
        monkeypatch.setenv("TEXLOOM_DEEP_DEVICE", device)
        with pytest.raises(TexloomError, match=message):
            texloom.descriptor("deep", **SMALL).fit(IMAGES)


@pytest.mark.parametrize("command", [["plugins", "--json"], ["schema"]])
def test_other_commands_do_not_import_torch(command):
    done = run("-X", "importtime", "-m", "texloom", *command)
    assert '"deep"' in json.dumps(json.loads(done.stdout))
    assert "sklearn" in imported(done)
    assert not {"torch", "timm", "huggingface_hub", "onnxruntime"} & imported(done)
