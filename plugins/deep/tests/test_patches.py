import numpy as np
import pytest
import timm
import torch

import texloom
from texloom.inspection import surface


@pytest.fixture(autouse=True)
def _on_the_processor(monkeypatch):
    monkeypatch.setenv("TEXLOOM_DEEP_DEVICE", "cpu")


def test_features_are_timms_own():
    bank, image = texloom.filter_bank("deep", size=128), surface("weave", side=192)[0]
    model = timm.create_model("resnet18.a1_in1k", True, features_only=True, out_indices=(2, 3))
    config = model.pretrained_cfg
    square = (image[32:160, 32:160] / 255 - config["mean"]) / config["std"]
    with torch.inference_mode():
        expected = model.eval()(torch.tensor(square).permute(2, 0, 1)[None].float())
    for (planes, step), theirs in zip(bank.filter(bank.prepare(image)), expected, strict=True):
        own, its = slice(64 // step, 128 // step), slice(32 // step, 96 // step)
        np.testing.assert_allclose(planes[:, own, own], theirs[0, :, its, its], atol=1e-3)


def test_it_keeps_the_contract():
    texloom.testing.check_filter_bank(texloom.filter_bank("deep", size=112))


def test_a_detector_on_it_is_saved_with_the_weights_checksum(tmp_path):
    good = [surface("paper", seed, 64)[0] for seed in range(4)]
    detector = texloom.train_detector(good, bank={"deep": {"size": 128}}, n_jobs=1)
    detector.save(tmp_path / "model")
    loaded = texloom.load_model(tmp_path / "model")
    image = surface("paper", 9, 64, defect="hole")[0]
    np.testing.assert_array_equal(loaded.inspect(image).heat, detector.inspect(image).heat)
    loaded.bank.checksum_ = "another"
    with pytest.raises(texloom.TexloomError, match="not those that the bank was fitted with"):
        loaded.inspect(good[0])
