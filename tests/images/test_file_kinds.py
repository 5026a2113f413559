"""What files say about their pixels. GDAL is the oracle for what is georeferenced."""

import gzip
import os
import socket
import subprocess
import sys
import warnings

import numpy as np
import PIL.Image
import pytest
import rasterio
import tifffile
from numpy.testing import assert_array_equal

import texloom
from pictures import texture
from scenes import TRANSFORM, write_geotiff
from texloom import ImageError, read_image
from texloom.images.calibration import Calibration
from texloom.images.file_info import plain
from texloom.images.raster_files import open_raster
from texloom.maps import write_map

GRAY = texture(40, 48, None)


def assert_same(found, expected):
    found, expected = (np.ma.masked_invalid(np.ma.atleast_3d(one)) for one in (found, expected))
    assert_array_equal(np.ma.getmaskarray(found), np.ma.getmaskarray(expected))
    assert_array_equal(found.filled(0), expected.filled(0))


@pytest.mark.parametrize("seed", range(60))
def test_a_geotiffs_pixels_and_mask_are_gdals(tmp_path, seed):
    rng, path = np.random.default_rng(seed), tmp_path / "a.tif"
    dtype, count = (
        str(rng.choice(["uint8", "uint16", "int16", "int32", "float32", "float64"])),
        int(rng.choice([1, 2, 3, 5])),
    )
    pixels = rng.integers(0, 100, (count, 40, 48)).astype(dtype)
    hole = str(rng.choice(["none", "nodata", "sidecar", "mask", "msk", "sparse"]))
    nodata = rng.choice([0, 7, *[np.nan, np.finfo("f4").min] * (dtype[0] == "f")])
    options = {
        "compress": str(rng.choice(["none", "lzw", "deflate", "zstd", "lerc", "packbits"])),
        "interleave": str(rng.choice(["pixel", "band"])),
        "nodata": nodata if hole in ("nodata", "sparse") else None,
        **({"tiled": True, "blockxsize": 16, "blockysize": 16} if seed % 2 else {}),
    }
    pixels[:, :16] = nodata if hole in ("nodata", "sidecar", "sparse") else 1
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=hole == "mask"),
        rasterio.open(
            path,
            "w",
            "GTiff",
            48,
            40,
            count,
            "EPSG:32633",
            TRANSFORM,
            dtype,
            sparse_ok=hole == "sparse",
            **options,
        ) as file,
    ):
        file.write(pixels)
        if hole in ("mask", "msk"):
            file.write_mask(GRAY > 100)
        if count == 1 and dtype == "uint8":
            file.write_colormap(1, {k: (k, 255 - k, 0, 255) for k in range(256)})
    if hole == "sidecar":
        bands = "".join(
            f'<PAMRasterBand band="{k + 1}"><NoDataValue>{nodata}</NoDataValue></PAMRasterBand>'
            for k in range(count)
        )
        (tmp_path / "a.tif.aux.xml").write_text(f"<PAMDataset>{bands}</PAMDataset>")
    with rasterio.open(path) as file:
        expected = file.read(masked=True)
        if file.colorinterp[0].name == "red":
            expected.mask = np.broadcast_to(file.dataset_mask() == 0, expected.shape)
    assert np.ma.is_masked(np.ma.masked_invalid(expected)) == (hole != "none")
    assert_same(read_image(path), np.moveaxis(expected, 0, 2))
    with open_raster(path) as raster:
        assert_same(plain(raster.read(raster.whole)), np.moveaxis(expected, 0, 2))


def test_a_rounded_nodata_tag(tmp_path):
    values = np.where(GRAY > 100, np.finfo("f4").min, GRAY).astype("f4")
    tifffile.imwrite(tmp_path / "a.tif", values, extratags=[(42113, "s", 0, "-3.40282e+38")])
    assert_array_equal(read_image(tmp_path / "a.tif").mask, GRAY > 100)


def test_a_plain_tiff_is_read_without_gdal(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", GRAY)
    code = "import sys, texloom; texloom.read_image('a.tif'); sys.exit('rasterio' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


@pytest.mark.parametrize("kind", ["strips", "tiles", "pages", "geo"])
@pytest.mark.parametrize("share", [0.5, 0.9])
def test_a_cut_tiff_is_refused(tmp_path, kind, share):
    path = tmp_path / "a.tif"
    if kind == "geo":
        write_geotiff(path, GRAY[..., None])
    elif kind == "pages":
        with tifffile.TiffWriter(path) as file:
            for _ in range(6):
                file.write(GRAY, metadata=None)
    else:
        layout = {"tile": (16, 16)} if kind == "tiles" else {"rowsperstrip": 4}
        tifffile.imwrite(path, GRAY, compression="lzw", **layout)
    os.truncate(path, int(path.stat().st_size * share))
    with pytest.raises(ImageError, match=r"a\.tif: .*cut short"):
        read_image(path)


def test_a_display_colour_map_is_not_the_data(tmp_path):
    ramp, deep = np.arange(256, dtype="u2") << 8, GRAY * np.uint16(3)
    tifffile.imwrite(
        tmp_path / "a.tif", GRAY, imagej=True, colormap=np.stack([0 * ramp] * 2 + [ramp])
    )
    tifffile.imwrite(
        tmp_path / "b.tif", deep, colormap=np.stack([np.arange(65536, dtype="u2")] * 3)
    )
    assert_array_equal(read_image(tmp_path / "a.tif"), GRAY)
    assert_array_equal(read_image(tmp_path / "b.tif"), deep)


def test_white_is_zero_keeps_its_polarity_under_a_mask(tmp_path):
    white, hole = {"photometric": "miniswhite"}, GRAY[3, 3] == GRAY
    alpha = np.dstack([GRAY, ~hole * np.uint8(255)])
    tifffile.imwrite(tmp_path / "a.tif", alpha, extrasamples=["unassalpha"], **white)
    tifffile.imwrite(
        tmp_path / "b.tif", GRAY, extratags=[(42113, "s", 0, str(GRAY[3, 3]))], **white
    )
    for path in tmp_path.iterdir():
        assert_same(read_image(path), np.ma.MaskedArray(255 - GRAY, hole))


@pytest.mark.parametrize("metadata", [None, {}])
def test_up_to_16_pages_are_bands(tmp_path, metadata):
    tifffile.imwrite(tmp_path / "a.tif", [GRAY] * 16, metadata=metadata)
    tifffile.imwrite(tmp_path / "b.tif", [GRAY] * 60, metadata=metadata)
    assert read_image(tmp_path / "a.tif").shape == (40, 48, 16)
    with pytest.raises(ImageError, match="60 pages could be bands or slices"):
        read_image(tmp_path / "b.tif")


def test_a_file_of_an_ome_set_gives_its_own_plane(tmp_path):
    planes = "".join(
        f'<TiffData FirstC="{k}" PlaneCount="1">'
        f'<UUID FileName="{k}.ome.tif">urn:uuid:{k}</UUID></TiffData>'
        for k in range(2)
    )
    sizes = 'SizeX="48" SizeY="40" SizeC="2" SizeZ="1" SizeT="1"'
    for k in range(2):
        xml = (
            f'<?xml version="1.0"?><OME UUID="urn:uuid:{k}"><Image><Pixels {sizes} Type="uint8" '
            f'DimensionOrder="XYCZT">{planes}</Pixels></Image></OME>'
        )
        tifffile.imwrite(tmp_path / f"{k}.ome.tif", GRAY // (k + 1), description=xml, metadata=None)
    assert_array_equal(read_image(tmp_path / "1.ome.tif"), GRAY // 2)


def test_axes_of_length_1_and_junk_exif_are_passed_over(tmp_path):
    for shape in ((1, 1, 40, 48), (40, 48, 1), (1, 40, 48, 1)):
        tifffile.imwrite(tmp_path / "a.tif", GRAY.reshape(shape))
        assert_array_equal(read_image(tmp_path / "a.tif"), GRAY)
    for name in ("a.jpg", "a.png", "a.webp"):
        PIL.Image.fromarray(GRAY).save(tmp_path / name, exif=b"Exif\0\0" + bytes(16), dpi=(72, 72))
        assert read_image(tmp_path / name).shape[:2] == GRAY.shape


@pytest.mark.parametrize(
    ("tag", "text", "rows"),
    [
        (34682, "[Image]\r\nResolutionX=48\r\nResolutionY=33\r\n", 33),
        (34682, "[Image]\r\nResolutionX=96\r\nResolutionY=33\r\n", 40),
        (34683, "<FeiImage><databarHeight>6</databarHeight></FeiImage>", 34),
        (50431, "ImageStripSize=5\nPixelSizeX=2e-9\n", 35),
    ],
)
def test_a_declared_information_bar_is_left_out(tmp_path, tag, text, rows):
    tifffile.imwrite(tmp_path / "a.tif", GRAY, extratags=[(tag, "s", 0, text, True)], metadata=None)
    assert_array_equal(read_image(tmp_path / "a.tif"), GRAY[:rows])


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "resolution": (4, 2), "metadata": {"unit": "micron"}},
        {"ome": True, "metadata": {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5}},
        {"resolution": (40_000, 20_000), "resolutionunit": "centimeter"},
    ],
)
def test_a_pixel_size_is_carried_to_a_map(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", GRAY, **options)
    write_map(tmp_path / "a.tif", tmp_path / "b.tif", "lbp", 5, 2)
    assert texloom.pixel_size(tmp_path / "a.tif") == pytest.approx((0.25, 0.5, "µm"))
    assert texloom.pixel_size(tmp_path / "b.tif") == pytest.approx((0.5, 1, "µm"))


def test_a_web_map_s_pixels_are_measured_on_the_ground(tmp_path):
    at_60_degrees = rasterio.Affine(30, 0, 1e6, 0, -30, 8_399_738)
    file = write_geotiff(tmp_path / "a.tif", GRAY, crs="EPSG:3857", transform=at_60_degrees)
    assert texloom.pixel_size(file)[:2] == pytest.approx((15, 15), rel=0.005)


def test_a_screen_resolution_is_no_pixel_size_and_a_transform_is(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", GRAY, resolution=(72, 72), resolutionunit="inch")
    assert texloom.pixel_size(tmp_path / "a.tif") is None
    assert texloom.pixel_size(write_geotiff(tmp_path / "b.tif", GRAY[..., None])) == (2, 2, "m")


def test_a_crs_that_needs_a_sidecar_is_kept(tmp_path):
    source = write_geotiff(tmp_path / "a.tif", GRAY[..., None], crs="EPSG:32651+4326")
    write_map(source, tmp_path / "b.tif", "lbp", 5)
    with rasterio.open(source) as before, rasterio.open(tmp_path / "b.tif") as after:
        assert after.crs == before.crs
    assert not list(tmp_path.glob(".*.xml"))


def test_a_world_file_places_the_pixels_as_they_are_stored(tmp_path):
    exif = PIL.Image.Exif()
    exif[274] = 6
    PIL.Image.fromarray(GRAY).save(tmp_path / "a.png", exif=exif)
    (tmp_path / "a.pgw").write_text("10\n0\n0\n-10\n500005\n3999995\n")
    write_map(tmp_path / "a.png", tmp_path / "b.tif", "color_stats", 1, features="mean")
    with rasterio.open(tmp_path / "b.tif") as file:
        assert next(file.sample([(500_075, 3_999_975)])) == GRAY[2, 7]


@pytest.mark.parametrize(
    "name", ["b.nii.gz", "b.nrrd", "b.heic", "b.mrxs", "b.nc", "b.czi", "b.npy", "b.h5"]
)
def test_no_image_is_passed_over(tmp_path, name):
    PIL.Image.fromarray(GRAY).save(tmp_path / "a.png")
    (tmp_path / name).write_bytes(gzip.compress(b"cut short"))
    errors = []
    texloom.extract(tmp_path, "lbp", on_error=errors.append, cache=False)
    assert [error.image for error in errors] == [str(tmp_path / name)]


def test_netcdf_with_several_variables_gets_the_remedy(tmp_path):
    from scipy.io import netcdf_file

    with netcdf_file(tmp_path / "a.nc", "w") as file:
        file.createDimension("y", 40)
        file.createDimension("x", 48)
        for name in ("rain", "wind"):
            file.createVariable(name, "f", ("y", "x"))[:] = GRAY
    with pytest.raises(ImageError, match=r"several variables \(rain, wind\).*gdal_translate"):
        read_image(tmp_path / "a.nc")


def test_a_few_bands_of_a_deep_cube_in_a_folder_with_brackets(tmp_path):
    (folder := tmp_path / "scans [2024]").mkdir()
    cube = np.random.default_rng(0).integers(0, 8000, (16, 16, 285), "i2")
    write_geotiff(folder / "cube.bsq", cube, driver="ENVI")
    lbp = texloom.descriptor("lbp", bands=[10, 20, 280])
    table = texloom.extract(folder / "*.bsq", lbp, cache=False)
    assert_array_equal(table.features, lbp.fit_transform([cube]))
    with pytest.raises(ImageError, match="285 bands, and the limit is 256: choose some"):
        texloom.extract(folder, "lbp", cache=False)


def test_a_vrt_is_followed_only_if_it_is_named_outright(tmp_path):
    write_geotiff(tmp_path / "a.tif", GRAY)
    for name in ("b.vrt", "b.img"):
        (tmp_path / name).write_text(
            '<VRTDataset rasterXSize="48" rasterYSize="40"><VRTRasterBand dataType="Byte">'
            '<SimpleSource><SourceFilename relativeToVRT="1">a.tif</SourceFilename>'
            "</SimpleSource></VRTRasterBand></VRTDataset>"
        )
    assert_array_equal(read_image(tmp_path / "b.vrt"), GRAY)
    assert [path.name for path in texloom.find_images(tmp_path)] == ["a.tif", "b.img"]
    with pytest.raises(ImageError, match="not an image"):
        read_image(tmp_path / "b.img")


def test_folders_have_a_greatest_depth(tmp_path):
    tmp_path.joinpath(*"a" * 102).mkdir(parents=True)
    with pytest.raises(texloom.TexloomError, match="over 100 deep"):
        texloom.find_images(tmp_path)


@pytest.mark.parametrize("suffix", ["png", "jpg", "jp2", "bmp"])
@pytest.mark.parametrize("kind", ["nodata", "mask", "statistics"])
def test_a_pictures_sidecar_gives_gdals_mask(tmp_path, suffix, kind):
    path, gray = tmp_path / f"a.{suffix}", GRAY.copy()
    gray[:16] = 0
    PIL.Image.fromarray(gray).save(path)
    alone = read_image(path)
    if kind == "mask":
        flags = '<GDALMetadata><Item name="INTERNAL_MASK_FLAGS_1">2</Item></GDALMetadata>'
        mask = (gray > 0) * np.uint8(255)
        tifffile.imwrite(f"{path}.msk", mask, extratags=[(42112, "s", 0, flags)])
    else:
        said = "<NoDataValue>0</NoDataValue>" if kind == "nodata" else "<Metadata/>"
        (tmp_path / f"{path.name}.aux.xml").write_text(
            f'<PAMDataset><PAMRasterBand band="1">{said}</PAMRasterBand></PAMDataset>'
        )
    found = read_image(path)
    assert np.ma.getmaskarray(found)[:8].all() == (kind != "statistics")
    with warnings.catch_warnings(action="ignore"), rasterio.open(path) as dataset:
        assert_same(found, alone if kind == "statistics" else dataset.read(1, masked=True))
    with open_raster(path) as raster:
        assert_same(raster.read(raster.whole), found)


def test_a_palette_keeps_its_colours_beside_a_sidecar(tmp_path):
    picture = PIL.Image.fromarray(GRAY % 3)
    picture.putpalette([9, 8, 7, 200, 0, 0, 0, 90, 0])
    picture.save(tmp_path / "a.png", bits=8)
    (tmp_path / "a.png.aux.xml").write_text(
        '<PAMDataset><PAMRasterBand band="1"><NoDataValue>1</NoDataValue></PAMRasterBand>'
        "</PAMDataset>"
    )
    expected = np.ma.array(picture.convert("RGB"), mask=np.dstack([GRAY % 3 == 1] * 3))
    assert_same(read_image(tmp_path / "a.png"), expected)


@pytest.mark.parametrize("prefix", ["", "/vsicurl/", "/vsizip//vsicurl/", "vrt://"])
def test_a_vrt_fetches_nothing(tmp_path, prefix):
    def write(name, piece):
        (tmp_path / name).write_text(
            '<VRTDataset rasterXSize="48" rasterYSize="40"><VRTRasterBand dataType="Byte">'
            f'<SimpleSource><SourceFilename relativeToVRT="{int(":" not in piece)}">{piece}'
            "</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>"
        )

    with socket.create_server(("127.0.0.1", 0)) as server, rasterio.Env(GDAL_HTTP_TIMEOUT=1):
        for name in ("a.vrt", "a.img"):
            write(name, f"{prefix}http://127.0.0.1:{server.getsockname()[1]}/a.tif")
        write("outer.vrt", "a.vrt")
        for name in ("a.vrt", "outer.vrt"):
            with pytest.raises(ImageError, match="nothing is fetched from the network"):
                read_image(tmp_path / name)
        with pytest.raises(ImageError, match="nothing is fetched from the network"):
            write_map(tmp_path / "a.img", tmp_path / "map.tif", "lbp")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_zeiss_micrograph_has_its_pixel_size(tmp_path):
    text = b"0\r\n0\r\nAP_IMAGE_PIXEL_SIZE\r\nImage Pixel Size = 26.37 nm\r\n"
    tifffile.imwrite(tmp_path / "a.tif", GRAY, extratags=[(34118, "s", 0, text)])
    assert texloom.pixel_size(tmp_path / "a.tif") == (26.37, 26.37, "nm")


def write_bare(path, driver="ENVI"):
    with rasterio.open(path, "w", driver, 48, 40, 1, "EPSG:32633", TRANSFORM, "uint16") as dataset:
        dataset.write(GRAY, 1)


@pytest.mark.parametrize(("name", "driver"), [("a.img", "ENVI"), ("a.bil", "EHdr")])
def test_bare_samples_that_are_cut_short_are_refused(tmp_path, name, driver):
    write_bare(path := tmp_path / name, driver)
    assert_array_equal(read_image(path), GRAY)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(ImageError, match="cut short"):
        read_image(path)


def test_envi_data_is_found_by_its_header(tmp_path):
    for name in ("a.dat", "b"):
        write_bare(tmp_path / name)
    (tmp_path / "c.dat").write_text("notes")
    found = texloom.find_images(tmp_path)
    assert [path.name for path in found] == ["a.dat", "b"]
    for path in found:
        assert_array_equal(read_image(path), GRAY)


def test_three_of_many_bands_are_measured_in_objects(tmp_path):
    cube = np.dstack([GRAY.astype(np.uint16) * (band + 1) for band in range(260)])
    write_geotiff(tmp_path / "cube.tif", cube)
    write_geotiff(tmp_path / "three.tif", cube[..., [1, 9, 259]])
    PIL.Image.fromarray(np.ones_like(GRAY)).save(tmp_path / "labels.png")
    tables = [
        texloom.extract(
            tmp_path / name,
            texloom.descriptor("glcm", bands=bands, color_space="none"),
            objects=tmp_path / "labels.png",
            cache=False,
        )
        for name, bands in (("cube.tif", [1, 9, 259]), ("three.tif", None))
    ]
    assert_array_equal(*(table.features for table in tables))


def test_a_narrow_range_far_from_zero_is_printed_with_enough_digits():
    assert Calibration(value_range=(3e9, 3e9 + 2000)).ranges() == "3e+09 to 3.000002e+09"


def test_a_viewers_statistics_beside_a_tiff_change_nothing(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", GRAY, imagej=True, photometric="miniswhite")
    alone = read_image(tmp_path / "a.tif")
    (tmp_path / "a.tif.aux.xml").write_text(
        '<PAMDataset><PAMRasterBand band="1"><Metadata><MDI key="STATISTICS_MEAN">7</MDI>'
        "</Metadata></PAMRasterBand></PAMDataset>"
    )
    assert_array_equal(read_image(tmp_path / "a.tif"), alone, strict=True)


@pytest.mark.parametrize("driver", ["ENVI", "HFA"])
def test_bands_that_a_format_only_numbers_have_no_names(tmp_path, driver):
    pixels = np.dstack([GRAY, GRAY[::-1]])
    path = write_geotiff(tmp_path / "a.img", pixels, driver=driver)
    rows = [texloom.descriptor("glcm").fit_transform([image]) for image in (path, pixels)]
    assert_array_equal(*rows)


def test_sidecars_and_tables_of_features_are_not_images(tmp_path):
    PIL.Image.fromarray(GRAY).save(tmp_path / "a.png")
    np.save(tmp_path / "a_seg.npy", {"masks": GRAY})
    np.save(tmp_path / "a.npy", GRAY)
    np.savez(tmp_path / "features.npz", features=GRAY)
    assert texloom.find_images(tmp_path) == [tmp_path / "a.png"]
