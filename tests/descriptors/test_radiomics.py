import csv
import re
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats
from sklearn.exceptions import NotFittedError

import texloom
from texloom import ImageError, ParameterError, TexloomError, Volume

NOT_BUILT = re.compile(r"(morph|loc|ivh)_|.*_(img|roi)$")
NAMES_PAGE = Path(__file__).parents[2] / "docs/reference/pyradiomics.md"


def features(image, **parameters):
    radiomics = texloom.descriptor("radiomics", n_jobs=1, **parameters).fit([image])
    return dict(zip(radiomics.get_feature_names_out(), radiomics.describe(image), strict=True))


def scan(seed=0, shape=(6, 14, 18)):
    noise = np.random.default_rng(seed).normal(size=shape)
    return (400 * ndimage.gaussian_filter(noise, 1) + 50).round()


@pytest.mark.parametrize(
    ("phantom", "table", "options", "count"),
    [
        ("digital", "dig_phantom", "bin_width=1", 449),
        ("ct", "chest_config_a", "bin_width=25 resegment=-500,400", 313),
        ("ct", "chest_config_b", "bins=32 resegment=-500,400 spacing=2,2", 313),
        ("ct", "chest_config_c", "bin_width=25 resegment=-1000,400 spacing=2", 177),
    ],
)
def test_every_reference_value_of_ibsi(cli, data, tmp_path, phantom, table, options, count):
    folder, output = data / "radiomics" / phantom, tmp_path / "row.csv"
    parameters = [f"-p{pair}" for pair in [*options.split(), "aggregation=all"]]
    files = folder / "phantom.nii.gz", "--masks", folder / "mask.nii.gz"
    assert cli("extract", *files, "-d", "radiomics", *parameters, "-o", output).returncode == 0
    (row,) = csv.DictReader(output.read_text().splitlines())
    lines = (data / f"radiomics/reference/ibsi_1_{table}.csv").read_text("utf-8-sig").splitlines()
    references = [r for r in csv.DictReader(lines, delimiter=";") if not NOT_BUILT.match(r["tag"])]
    assert len(references) == count
    for reference in references:
        found, wanted = float(row[reference["tag"]]), float(reference["reference value"])
        if tolerance := float(reference["tolerance"]):
            assert abs(found - wanted) <= tolerance, reference
        else:
            assert float(f"{found:.3g}") == wanted, reference


WIDTH = {"bin_width": 25, "bin_start": "aligned"}
CASES = {
    "": WIDTH,
    "_2d": WIDTH | {"aggregation": "2_5D_avg"},
    "_FBN": {"bins": 64},
    "_combined": WIDTH | {"aggregation": "3D_comb"},
    "_flatRegion": {"bin_width": 5000, "resegment": (0, np.inf)},
    "_resegmentation": WIDTH | {"outliers": 3},
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("lesion", ["brain1", "breast1"])
def test_the_manuals_names_give_pyradiomics_values(data, lesion, case):
    folder = data / "radiomics/pyradiomics"
    volume = texloom.read_volume(folder / f"{lesion}_image.nrrd", folder / f"{lesion}_label.nrrd")
    ours = features(volume, **CASES[case])
    ours = {re.sub(r"_(3D|2_5D).*", "", name): value for name, value in ours.items()}
    ours["stat_kurt"] += 3
    ours_for = dict(re.findall(r"^\| `(\w+_\w+)` \| `?(\w*)", NAMES_PAGE.read_text("utf-8"), re.M))
    compared = 0
    for file in folder.glob("baseline_*.csv"):
        rows = {row["featureName"]: row for row in csv.DictReader(file.read_text().splitlines())}
        settings = rows["diagnostics_Configuration_Settings"].get(lesion + case)
        for name, row in rows.items() if settings else ():
            tag = name.startswith("original_") and ours_for[name.removeprefix("original_")]
            is_shifted = tag in ("stat_energy", "stat_rms") and "Shift': 2000" in settings
            if tag and not is_shifted:
                assert ours[tag] == pytest.approx(float(row[lesion + case]), 1e-6, 1e-9), name
                compared += 1
    assert compared >= 39


def test_statistics_are_in_the_datas_own_units():
    values = np.random.default_rng(0).gamma(2, 30, (40, 50)) - 20
    found = features(values, families="firstorder")
    flat = values.ravel()
    expected = {
        "stat_mean": flat.mean(),
        "stat_skew": stats.skew(flat),
        "stat_kurt": stats.kurtosis(flat),
        "stat_p10": np.percentile(flat, 10),
        "stat_iqr": stats.iqr(flat),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


@given(st.integers(0, 99), st.permutations(range(3)), st.integers(0, 2))
def test_3d_features_do_not_depend_on_how_a_scan_is_stored(seed, order, flipped):
    values, mask, spacing = scan(seed), scan(seed + 100) > 30, np.array([2.5, 1, 0.75])
    radiomics = texloom.descriptor("radiomics", spacing=1.5, n_jobs=1)
    turned = (np.flip(array.transpose(order), flipped) for array in (values, mask))
    other = Volume(next(turned), spacing[order], next(turned))
    expected = radiomics.describe(Volume(values, spacing, mask))
    np.testing.assert_allclose(radiomics.describe(other), expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize(("interpolation", "order"), [("linear", 1), ("cubic", 3)])
def test_a_region_is_resampled_as_its_whole_scan_would_be(interpolation, order):
    values, mask = scan(shape=(12, 70, 60)) + 0.25, np.zeros((12, 70, 60))
    mask[0:5, 30:41, 45:60] = 1
    old, sides = np.array([3, 0.7, 0.9]), np.array(values.shape)
    counts = np.ceil(sides * old / 2).astype(int)
    axes = [
        (np.arange(n) - (n - 1) / 2) * 2 / s + (m - 1) / 2
        for n, s, m in zip(counts, old, sides, strict=True)
    ]
    points = np.meshgrid(*axes, indexing="ij")
    whole = ndimage.map_coordinates(values, points, order=order, mode="nearest")
    inside = ndimage.map_coordinates(mask, points, order=1, mode="nearest") >= 0.5
    found = features(Volume(values, old, mask), spacing=2, interpolation=interpolation)
    assert found == pytest.approx(features(Volume(whole, mask=inside)))


def test_two_spacings_leave_the_slices_alone():
    values = np.arange(5.0)[:, None, None] * np.ones((5, 8, 8)) + 0.5
    found = features(Volume(values, (3, 1, 1)), spacing=(2, 2))
    assert found["stat_energy"] == pytest.approx((values[:, ::2, ::2] ** 2).sum())


def test_an_image_is_a_volume_of_one_slice():
    values, mask = scan()[0], scan(1)[0] > 20
    found = features(np.ma.MaskedArray(values, ~mask))
    assert "cm_contrast_2D_avg" in found
    assert found == features(Volume(values[None], mask=mask[None]))
    assert found == features(np.where(mask, values, np.nan))


def test_aggregations_are_named_as_ibsi_names_them():
    volume = Volume(scan())
    everything = features(volume, aggregation="all")
    assert len(everything) == 449
    assert "szm_sze_3D" in features(volume, families="szm")
    some = features(volume, aggregation=["2.5d", "3D_comb"], families=["glcm", "ngt"])
    assert len(some) == 3 * 25 + 2 * 5
    assert some.items() <= everything.items()
    with pytest.raises(NotFittedError, match="2-D or 3-D"):
        texloom.descriptor("radiomics").get_feature_names_out()


def test_more_than_256_levels_stay_distinct():
    ramp = np.arange(3000).reshape(50, 60)
    found = features(ramp, bin_width=1)
    assert (found["ih_max"], found["szm_z_perc_2D"]) == (3000, 1)
    assert found["ih_entropy"] == pytest.approx(np.log2(3000))
    with pytest.raises(TexloomError, match="greater bin_width"):
        features(ramp, bin_width=0.01)


def test_a_flat_region_has_the_documented_values():
    found = features(Volume(np.full((3, 4, 5), 0.1), (2, 1, 1)), spacing=0.7)
    assert np.isfinite(list(found.values())).all()
    assert [found[f"stat_{name}"] for name in ("mean", "var", "skew", "kurt")] == [0.1, 0, 0, 0]
    assert (found["cm_corr_3D_avg"], found["cm_info_corr1_3D_avg"]) == (1, 0)
    assert (found["ih_max"], found["ngt_coarseness_3D"]) == (1, 1e6)


def test_a_mean_of_zero_costs_no_row():
    assert features(np.array([[-1, 1], [1, -1]]))["stat_cov"] == 1e6


def test_regions_with_nothing_to_measure_say_so():
    radiomics, mask = texloom.descriptor("radiomics"), np.zeros(scan().shape)
    with pytest.raises(ImageError, match="mask is empty"):
        radiomics.describe(Volume(scan(), mask=mask))
    mask[1, 2, 3] = 1
    with pytest.raises(ImageError, match="too few"):
        radiomics.describe(Volume(scan(), mask=mask))
    with pytest.raises(ImageError, match="spacing is not known"):
        radiomics.set_params(spacing=2).describe(Volume(scan()))


def test_nan_is_not_spread_by_resampling():
    values = scan()
    values[2:4, 5:8, 5:8] = np.nan
    found = features(Volume(values, (1, 1, 1)), spacing=0.8, interpolation="cubic")
    assert found["stat_mean"] == pytest.approx(np.nanmean(values), abs=2)


def test_channels_are_measured_apart_and_colour_as_luma():
    values = np.stack([scan(0), scan(1), scan(2)], axis=3)
    found = features(Volume(values, channels=["T1", "T2", "PD"]))
    assert found["T2_szm_sze_3D"] == features(Volume(scan(1)))["szm_sze_3D"]
    luma = values[0] @ [0.299, 0.587, 0.114]
    assert features(values[0])["stat_mean"] == pytest.approx(luma.mean())
    assert features(values[0], channels="each")["green_stat_max"] == scan(1)[0].max()


def test_an_image_among_volumes_is_refused():
    radiomics = texloom.descriptor("radiomics").fit([scan()[0], Volume(scan())])
    with pytest.raises(ImageError, match="2-D, and the others are 3-D"):
        radiomics.describe(scan()[0])


@pytest.mark.parametrize(
    "parameters",
    [
        {"bins": 8, "bin_width": 2},
        {"bin_start": 0},
        {"resegment": (5, 1)},
        {"value_range": (0, 1)},
        {"spacing": (1, 1, 1, 1)},
        {"spacing": 0},
        {"families": "shape"},
        {"aggregation": "4D"},
    ],
)
def test_bad_parameters_are_refused(parameters):
    with pytest.raises(ParameterError, match=next(iter(parameters))):
        texloom.descriptor("radiomics", **parameters)


def test_it_is_not_joined_with_descriptors_of_8_bit_levels():
    with pytest.raises(ParameterError, match="raw values"):
        texloom.descriptor("concat", descriptors=["lbp", "radiomics"])


@pytest.mark.parametrize("as_objects", [False, True])
def test_a_region_that_needs_too_many_bins_is_named_and_the_rest_kept(cli, tmp_path, as_objects):
    (tmp_path / "in").mkdir()
    for seed, name in enumerate("abc"):
        image = scan(seed)[0].astype(np.float32)
        image[2, 2] = 1e6 if name == "b" else 0
        tifffile.imwrite(tmp_path / "in" / f"{name}.tif", image)
    tifffile.imwrite(tmp_path / "labels.tif", np.uint8(np.indices(image.shape)[1] // 9 + 1))
    line = ["extract", tmp_path / "in", "-d", "radiomics", "-p", "bin_width=1"]
    line += ["--objects", tmp_path / "labels.tif"] if as_objects else []
    done = cli(*line, "-o", tmp_path / "t.csv")
    assert done.returncode == 1
    assert re.search(f"b.tif{', object 1' * as_objects}: values .* bin_width", done.stderr)
    assert len((tmp_path / "t.csv").read_text().splitlines()) == (6 if as_objects else 3)


def test_a_chosen_band_is_found_by_its_name(tmp_path):
    levels = {"DAPI": 10, "GFP": 200, "RFP": 90}
    orders = ["DAPI", "GFP"], ["DAPI", "GFP"], ["GFP", "DAPI"], ["RFP", "GFP"]
    paths = [tmp_path / f"{k}.ome.tif" for k in range(4)]
    for path, names in zip(paths, orders, strict=True):
        planes = np.stack([np.full((8, 8), levels[name], np.uint16) for name in names])
        tifffile.imwrite(path, planes, metadata={"axes": "CYX", "Channel": {"Name": names}})
    fitted = texloom.descriptor("radiomics", families="stat", bands=[0]).fit(paths[:3])
    restored = texloom.descriptor("radiomics", families="stat", bands=[0])
    for radiomics in fitted, restored.set_state(fitted.get_state()):
        assert radiomics.transform(paths[:3])[:, 0].tolist() == [10, 10, 10]
        with pytest.raises(ImageError, match=r"3\.ome\.tif: its channels are RFP, GFP"):
            radiomics.transform(paths[3:])
