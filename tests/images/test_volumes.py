import csv
import json
import os
import struct
import sys
from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK
import tifffile
from scipy import ndimage

import texloom
from texloom import ImageError, Volume

VALUES = np.random.default_rng(0).integers(-900, 900, (6, 20, 24)).astype(np.int16)
MASK = np.zeros(VALUES.shape, np.uint8)
MASK[1:5, 3:12, 8:20], MASK[1, 3, 8:11] = 1, 0
TURNED = (0.6, -0.8, 0, 0.8, 0.6, 0, 0, 0, 1)
PATIENT = "Zyxwvut^Qponm"


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def located(array):
    image = SimpleITK.GetImageFromArray(array)
    image.SetSpacing((0.5, 0.75, 2.5))
    image.SetOrigin((-30, 12, 100))
    image.SetDirection(TURNED)
    return image


def save(image, name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    SimpleITK.WriteImage(located(image) if isinstance(image, np.ndarray) else image, name)
    return name


def save_series(folder, slices=range(6), series="1.2.3", suffix=".dcm", shift=0):
    """Named out of order, and each slice with a slope of its own."""
    Path(folder).mkdir(exist_ok=True)
    whole, writer = located(VALUES), SimpleITK.ImageFileWriter()
    writer.KeepOriginalImageUIDOn()
    writer.SetImageIO("GDCMImageIO")
    for number in slices:
        image = SimpleITK.GetImageFromArray(VALUES[number].astype(np.float64))
        image.SetSpacing((0.5, 0.75))
        position = whole.TransformIndexToPhysicalPoint((0, shift * number, number))
        for key, value in {
            "0008|0060": "CT",
            "0010|0010": PATIENT,
            "0020|000e": series,
            "0020|0032": "\\".join(map(str, position)),
            "0020|0037": "0.6\\0.8\\0\\-0.8\\0.6\\0",
            "0028|1052": "-1024",
            "0028|1053": "0.5" if number % 2 else "1",
            **{"0028|0100": "16", "0028|0101": "16", "0028|0102": "15", "0028|0103": "0"},
        }.items():
            image.SetMetaData(key, value)
        writer.SetFileName(f"{folder}/IM{series[-1]}{number * 5 % 7}{suffix}")
        writer.Execute(image)
    return folder


def rows(name):
    return list(csv.DictReader(Path(name).read_text().splitlines()))


@pytest.mark.parametrize("name", ["a.nii", "a.NII.GZ", "a.nrrd", "a.mha", "dicom", "bare"])
def test_every_format_gives_the_same_values_in_the_same_place(name):
    if "." in name:
        Path(save(VALUES, name.lower())).rename(name)
    else:
        save_series(name, suffix=".dcm" if name == "dicom" else "")
    assert texloom.find_images(".") == [Path(name)]
    volume = texloom.read_volume(name)
    np.testing.assert_array_equal(volume.array, VALUES)
    assert volume.spacing == pytest.approx((2.5, 0.75, 0.5))
    corner = located(VALUES).TransformIndexToPhysicalPoint((23, 19, 5))
    np.testing.assert_allclose((volume.affine @ [5, 19, 23, 1])[:3], corner, atol=1e-4)


def test_a_niftis_scale_and_nan_are_kept():
    scaled = nibabel.Nifti1Image(VALUES.T[..., None], np.eye(4))
    scaled.header.set_slope_inter(0.1, -7)
    scaled.to_filename("scaled.nii")
    np.testing.assert_allclose(texloom.read_volume("scaled.nii").array, VALUES * 0.1 - 7, atol=1e-5)
    nibabel.Nifti1Image(np.where(MASK, VALUES, np.nan).T, np.eye(4)).to_filename("holes.nii")
    assert np.array_equal(np.isnan(texloom.read_volume("holes.nii").array), MASK == 0)


@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_a_tiff_stack_has_its_spacing_and_channels(kind):
    channels = np.stack([VALUES, -VALUES], axis=1).astype(np.float32)
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 2}
    metadata = {
        "imagej": {"spacing": 2, "unit": "um", "Labels": ["DAPI", "GFP"] * 6},
        "ome": {**sizes, "Channel": {"Name": ["DAPI", "GFP"]}},
    }[kind] | {"axes": "ZCYX"}
    tifffile.imwrite("a.tif", channels, resolution=(2, 4), metadata=metadata, **{kind: True})
    volume = texloom.read_volume("a.tif")
    np.testing.assert_array_equal(volume.array[..., 1], -VALUES)
    assert (volume.spacing, volume.unit) == ((2, 0.25, 0.5), "µm")
    assert volume.channel_names() == ["DAPI", "GFP"]


def test_plain_pages_are_slices_if_the_mask_has_pages_too():
    tifffile.imwrite("a.tif", VALUES)
    tifffile.imwrite("mask.tif", MASK)
    row = texloom.extract("a.tif", "radiomics", masks="mask.tif").to_pandas().iloc[0]
    assert row["stat_mean"] == pytest.approx(VALUES[MASK > 0].mean())


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd", "a.tif"])
def test_a_file_that_is_cut_short_is_refused(name):
    whole = Path(save(VALUES, name)).read_bytes()
    Path(name).write_bytes(whole[: len(whole) // 2])
    with pytest.raises(ImageError, match=r"cut short|missing"):
        texloom.read_volume(name)


def test_time_points_are_refused():
    nibabel.Nifti1Image(np.zeros((4, 4, 4, 3)), np.eye(4)).to_filename("a.nii")
    with pytest.raises(ImageError, match="3 volumes"):
        texloom.read_volume("a.nii")


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([{"slices": [0, 1, 2, 4, 5]}], "slice is missing.* 5 mm after slice 3"),
        ([{}, {"series": "1.2.4"}], "2 DICOM series"),
        ([{}, {"suffix": ".ima"}], "at one position"),
        ([{"shift": 1}], "tilted gantry"),
    ],
)
def test_a_folder_that_is_not_one_even_series_is_refused(parts, message):
    for options in parts:
        save_series("case", **options)
    with pytest.raises(ImageError, match=message):
        texloom.extract("case", "radiomics")


@pytest.mark.parametrize("kept", [0, 300, -300])
def test_a_damaged_last_slice_is_not_passed_over(kept):
    last = Path(save_series("case"), "IM34.dcm")
    last.write_bytes(last.read_bytes()[:kept])
    with pytest.raises(ImageError, match=r"IM34\.dcm: it is damaged"):
        texloom.read_volume("case")


def save_contours(name):
    """An RTSTRUCT file, with no more than says what it is."""

    def element(group, number, kind, value):
        return struct.pack("<HH2sH", group, number, kind, len(value)) + value

    contours = b"1.2.840.10008.5.1.4.1.1.481.3\0"
    meta = element(2, 2, b"UI", contours) + element(2, 16, b"UI", b"1.2.840.10008.1.2.1\0")
    length = element(2, 0, b"UL", struct.pack("<I", len(meta)))
    data = element(8, 22, b"UI", contours) + element(8, 96, b"CS", b"RTSTRUCT")
    Path(name).write_bytes(bytes(128) + b"DICM" + length + meta + data)
    return name


def test_contours_are_neither_a_slice_nor_a_mask():
    contours = save_contours(f"{save_series('case')}/contours.dcm")
    assert texloom.read_volume("case").shape == VALUES.shape
    with pytest.raises(ImageError, match="RTSTRUCT; convert it"):
        texloom.read_volume("case", contours)


def test_a_refusal_gives_the_true_reason(cli, lesions):
    done = cli("train", "scans", "-d", "radiomics", "--tiles", 8, "-o", "m")
    assert "tiles and resize are for 2-D images" in done.stderr
    tifffile.imwrite("film.tif", MASK, imagej=True, metadata={"axes": "TYX"})
    with pytest.raises(ImageError, match="in time"):
        texloom.extract("film.tif", "radiomics")
    with pytest.raises(ImageError, match="re-segmentation"):
        texloom.descriptor("radiomics", resegment=(2000, 3000)).describe(Volume(VALUES))


def test_a_dicom_without_a_pixel_size_has_none():
    for file in Path(save_series("case")).iterdir():
        # Pixel Spacing becomes a tag without a meaning.
        file.write_bytes(file.read_bytes().replace(b"\x28\0\x30\0", b"\x28\0\x2f\0", 1))
    assert texloom.read_volume(file).spacing is None
    with pytest.raises(ImageError, match="size of their pixels"):
        texloom.read_volume("case")


def test_the_frames_of_a_film_are_not_slices():
    film = SimpleITK.GetImageFromArray(MASK)
    film.SetMetaData("0018|1063", "30")
    with pytest.raises(ImageError, match="6 frames are time points"):
        texloom.read_volume(save(film, "film.dcm"))


@pytest.mark.parametrize(
    ("lines", "spacing", "unit"),
    [
        ("", None, None),
        ("spacings: 1 1 3\n", (3, 1, 1), "mm"),
        ('spacings: 1 1 3\nunits: "nm" "nm" "nm"\n', (3, 1, 1), "nm"),
        (
            "space dimension: 3\nspace directions: (1,0,0) (0,2,0) (0,0,3)\n"
            'space units: "microns" "microns" "microns"\n',
            (3, 2, 1),
            "µm",
        ),
    ],
)
def test_an_nrrd_has_the_spacing_and_unit_that_it_states(lines, spacing, unit):
    header = f"NRRD0004\ntype: uchar\ndimension: 3\nsizes: 24 20 6\nencoding: raw\n{lines}\n"
    Path("a.nrrd").write_bytes(header.encode() + MASK.tobytes())
    volume = texloom.read_volume("a.nrrd")
    assert (volume.spacing, volume.unit) == (spacing, unit)


def test_sheared_voxels_have_their_true_volume():
    affine = np.diag([0.5, 0.75, 2.5, 1])
    affine[1, 2] = 1.5
    nibabel.Nifti1Image(VALUES.T, affine).to_filename("a.nii")
    volume = texloom.measure(texloom.read_volume("a.nii"), MASK)["volume"].item()
    assert volume == pytest.approx(MASK.sum() * 0.5 * 0.75 * 2.5, rel=1e-5)


def test_a_lone_slice_has_three_coordinates():
    lone = Volume(VALUES[2:3], (1, 1, 1), origin=(0, 0, 40))
    assert texloom.measure(lone, MASK[2])["position_z"].item() == 40


def test_a_scaled_mask_is_rounded_and_probabilities_are_refused():
    scan = Volume(VALUES)
    np.testing.assert_array_equal(scan.with_mask(Volume(MASK * 0.9999 + 1e-7)).mask, MASK)
    with pytest.raises(ImageError, match="apply a threshold"):
        scan.with_mask(Volume(np.where(MASK, 0.9, 0.001)))


def test_labels_whose_slices_are_called_channels_are_taken():
    tifffile.imwrite("mask.tif", MASK, imagej=True)
    np.testing.assert_array_equal(texloom.read_volume(save(VALUES, "a.nii"), "mask.tif").mask, MASK)


@pytest.mark.parametrize("wrap", [Volume, lambda channels: channels[0]])
def test_a_channel_without_data_is_named(wrap):
    channels = np.stack([VALUES, VALUES * np.nan], axis=3)
    with pytest.raises(ImageError, match="channel band1 has no data"):
        texloom.descriptor("radiomics").fit_transform([wrap(channels)])
    assert texloom.descriptor("radiomics", bands=[0]).fit_transform([wrap(channels)]).size == 136


def test_one_spacing_is_not_taken_in_two_units():
    volumes = [Volume(VALUES, (1, 1, 1), unit=unit) for unit in ("µm", "nm")]
    assert len(texloom.descriptor("radiomics").fit_transform(volumes)) == 2
    with pytest.raises(ImageError, match="sized in nm"):
        texloom.descriptor("radiomics", spacing=2).fit(volumes[:1]).transform(volumes)


def test_radiographs_in_one_folder_are_images_for_any_descriptor():
    for number in range(2):
        save_series("films", [number], f"1.2.{number}")
    assert texloom.extract("films", "lbp").count == 2


def test_a_missing_reader_gets_its_install_command(monkeypatch):
    save(VALUES, "a.nrrd")
    monkeypatch.setitem(sys.modules, "SimpleITK", None)
    with pytest.raises(ImageError, match=r"texloom\[volumes\]"):
        texloom.read_volume("a.nrrd")


@pytest.mark.parametrize(
    "change",
    [
        lambda mask: mask[6:22, 2:13, 1:5],
        lambda mask: SimpleITK.Flip(mask, [True, False, True]),
        lambda mask: SimpleITK.PermuteAxes(mask, [2, 0, 1]),
        lambda mask: SimpleITK.ConstantPad(mask, [3, 3, 3], [2, 2, 2]),
        lambda mask: SimpleITK.Expand(mask, [3, 3, 3], SimpleITK.sitkNearestNeighbor),
    ],
)
def test_a_mask_on_another_grid_is_aligned_by_its_coordinates(change):
    volume = texloom.read_volume(save(VALUES, "a.nrrd"), save(change(located(MASK)), "mask.nii"))
    np.testing.assert_array_equal(volume.mask, MASK)


def test_a_mask_that_lies_elsewhere_or_nowhere_is_refused():
    save(VALUES, "a.nrrd")
    moved = located(MASK)
    moved.SetOrigin((-30, 12, 107.5))
    with pytest.raises(ImageError, match="reaches outside"):
        texloom.read_volume("a.nrrd", save(moved, "moved.nrrd"))
    with pytest.raises(ImageError, match="lost its coordinates"):
        texloom.read_volume("a.nrrd", save(SimpleITK.GetImageFromArray(MASK), "bare.nrrd"))
    with pytest.raises(ImageError, match="cannot be aligned"):
        Volume(VALUES).with_mask(Volume(MASK[1:]))


@pytest.mark.parametrize(
    "options",
    [
        {"array": VALUES[0]},
        {"spacing": (1, 1)},
        {"spacing": (1, 0, 1)},
        {"mask": MASK[0]},
        {"direction": 2 * np.eye(3)},
    ],
)
def test_a_volume_checks_its_parts(options):
    with pytest.raises(ImageError):
        Volume(**{"array": VALUES} | options)


def test_a_2d_descriptor_says_what_to_do(cli):
    done = cli("extract", save(VALUES, "a.nii"), "-d", "lbp", "-o", "t.csv")
    assert done.returncode == 2
    assert "a.nii: it is a volume" in done.stderr
    assert "-d radiomics" in done.stderr


def test_no_patients_details_reach_an_output_or_the_cache(cli):
    Path("scans").mkdir()
    assert PATIENT.encode() in next(Path(save_series("scans/7")).iterdir()).read_bytes()
    save(MASK, "masks/7_mask.nii.gz")
    done = cli("extract", "scans", "--objects", "masks", "-d", "radiomics", "-o", "out/t.csv")
    (row,) = rows("out/t.csv")
    assert float(row["volume"]) == pytest.approx(MASK.sum() * 2.5 * 0.75 * 0.5)
    cached = [file for file in Path(os.environ["TEXLOOM_CACHE"]).rglob("*") if file.is_file()]
    written = b"".join(file.read_bytes() for file in [*cached, *Path("out").iterdir()])
    assert cached
    assert PATIENT[:7].encode() not in written + (done.stdout + done.stderr).encode()


@pytest.fixture
def lesions():
    for number in range(12):
        label, rng = ("fine", "coarse")[number % 2], np.random.default_rng(number)
        values = ndimage.gaussian_filter(rng.normal(size=VALUES.shape), 0.4 + number % 2)
        save(values, f"scans/{label}/{number}.nii.gz")
        save(MASK, f"masks/{number}.nrrd")


def test_volumes_are_trained_on_and_predicted(cli, lesions):
    options = "--masks", "masks", "-j", 1
    done = cli("train", "scans", *options, "-d", "radiomics", "-p", "spacing=1", "-o", "m")
    assert done.returncode == 0, done.stderr
    assert cli("predict", "m", "scans", *options, "-o", "p.csv").returncode == 0
    assert [row["label"] for row in rows("p.csv")] == ["coarse"] * 6 + ["fine"] * 6


def test_a_list_of_volumes_is_trained_on(lesions):
    paths = texloom.find_images("scans")
    volumes, labels = list(map(texloom.read_volume, paths)), [path.parent.name for path in paths]
    model = texloom.train(volumes, labels, descriptor="radiomics", n_jobs=1)
    assert model.predict_one(volumes[0]).label == "coarse"


@pytest.mark.parametrize("protocol", ["leave_one_out", "{retrieval: {indexed: 3, metric: search}}"])
def test_volumes_go_through_an_experiment(cli, lesions, protocol):
    spec = "dataset: {path: scans, masks: masks}\ndescriptors: [{radiomics: {families: [cm]}}]\n"
    Path("spec.yaml").write_text(f"{spec}protocol: {protocol}\n")
    done = cli("run", "spec.yaml", "-o", "results", "-j", 1)
    assert done.returncode == 0, done.stderr
    (result,) = json.loads(Path("results/results.json").read_text())["results"]
    assert result["features"] == 25


@pytest.mark.skipif(sys.platform != "linux", reason="other systems' names are always Unicode")
def test_a_name_that_would_crash_itk_is_refused():
    name = Path(save(VALUES, "a.nrrd")).rename(os.fsdecode(b"caf\xe9.nrrd"))
    folder = Path(save_series("case")).rename(os.fsdecode(b"caf\xe9"))
    for path in name, folder:
        with pytest.raises(ImageError, match="rename it"):
            texloom.extract(path, "radiomics")


def test_a_picture_takes_a_mask_of_one_slice():
    tifffile.imwrite("a.tif", VALUES[2])
    row = texloom.extract("a.tif", "radiomics", masks=save(MASK[2:3], "mask.nrrd")).to_pandas()
    assert row["stat_mean"].item() == pytest.approx(VALUES[2][MASK[2] > 0].mean())


def test_show_draws_a_slice(cli):
    assert cli("show", save(VALUES, "a.nii"), "-d", "radiomics", "-o", "a.png").returncode == 0
