import struct
import zlib

import imagecodecs
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import tifffile
from numpy.testing import assert_array_equal

from pictures import texture
from probe import prepared
from texloom import ImageError, find_images, read_image

RGB = texture()
DEEP = np.random.default_rng(0).integers(0, 65536, (20, 30, 3), dtype=np.uint16)
OPAQUE = np.dstack([RGB, np.full(RGB.shape[:2], 255, np.uint8)])


def pillow(pixels, **options):
    return lambda path: PIL.Image.fromarray(pixels).save(path, **options)


def tiff(pixels, **options):
    return lambda path: tifffile.imwrite(path, pixels, **options)


def png(pixels):
    return lambda path: path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels)))


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.png", pillow(RGB)),
        ("é 1.PNG", pillow(RGB)),
        ("a.bmp", pillow(RGB)),
        ("a.ppm", pillow(RGB)),
        ("a.webp", pillow(RGB, lossless=True)),
        ("really-a-png.jpg", pillow(RGB, format="PNG")),
        ("alpha.png", pillow(OPAQUE)),
        ("alpha.tif", pillow(OPAQUE)),
        ("lzw.tif", pillow(RGB, compression="tiff_lzw")),
        ("tiled.tif", tiff(RGB, tile=(16, 16), compression="zlib")),
        ("big.tif", tiff(RGB, bigtiff=True, byteorder=">")),
        ("planar.tif", tiff(RGB.transpose(2, 0, 1), photometric="rgb", planarconfig="separate")),
    ],
)
def test_every_format_gives_the_same_picture(tmp_path, name, write):
    write(tmp_path / name)
    found = read_image(tmp_path / name)
    assert type(found) is np.ndarray
    assert found.flags.writeable
    assert_array_equal(found, RGB, strict=True)


@pytest.mark.parametrize("suffix", ["png", "gif", "bmp", "tif"])
@pytest.mark.parametrize("gray", [False, True])
def test_a_palette_is_applied(tmp_path, suffix, gray):
    indexed = PIL.Image.fromarray(texture(bands=None) if gray else RGB).quantize(40)
    indexed.save(tmp_path / f"a.{suffix}")
    assert_array_equal(
        read_image(tmp_path / f"a.{suffix}"), indexed.convert("L" if gray else "RGB")
    )


@pytest.mark.parametrize("pixels", [DEEP, DEEP[..., 0]], ids=["rgb", "gray"])
@pytest.mark.parametrize("writer", [png, tiff])
def test_every_bit_is_read(tmp_path, writer, pixels):
    writer(pixels)(tmp_path / "deep")
    assert_array_equal(read_image(tmp_path / "deep"), pixels, strict=True)


def test_every_bit_of_a_ppm_is_read(tmp_path):
    (tmp_path / "a.ppm").write_bytes(b"P6 30 20 65535\n" + DEEP.astype(">u2").tobytes())
    assert_array_equal(read_image(tmp_path / "a.ppm"), DEEP, strict=True)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_as_a_viewer_shows_it(tmp_path, suffix, orientation):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / f"a.{suffix}"
    PIL.Image.fromarray(RGB).save(path, exif=exif)
    with PIL.Image.open(path) as image:
        assert_array_equal(read_image(path), PIL.ImageOps.exif_transpose(image))


@pytest.mark.parametrize("pixels", [RGB, RGB[..., 0], RGB[:3, :2]], ids=["rgb", "gray", "tiny"])
@pytest.mark.parametrize(
    "options", [{}, {"subsampling": 1}, {"progressive": True}, {"keep_rgb": True}], ids=str
)
def test_a_jpeg_has_pillows_pixels_whatever_follows_its_end(tmp_path, pixels, options):
    PIL.Image.fromarray(pixels).save(path := tmp_path / "a.jpg", **options)
    with PIL.Image.open(path) as image:
        wanted = np.array(image)
    path.write_bytes(path.read_bytes() + b"a phone's video clip")
    assert_array_equal(read_image(path), wanted, strict=True)


def test_a_cut_jpeg_is_refused_though_its_thumbnail_has_an_end_marker(tmp_path):
    PIL.Image.fromarray(RGB).save(path := tmp_path / "a.jpg", comment=b"\xff\xd9")
    path.write_bytes(path.read_bytes()[:-60])
    with pytest.raises(ImageError, match="truncated"):
        read_image(path)


@pytest.mark.parametrize(("suffix", "options"), [("jpg", {"quality": 100}), ("tif", {})])
def test_cmyk_becomes_rgb(tmp_path, suffix, options):
    PIL.Image.fromarray(RGB).convert("CMYK").save(tmp_path / f"a.{suffix}", **options)
    assert np.abs(read_image(tmp_path / f"a.{suffix}") - RGB.astype(int)).max() <= 3


@pytest.mark.parametrize("bands", [2, 4, 13])
@pytest.mark.parametrize("layout", ["contig", "separate", "pages"])
def test_a_band_is_alpha_only_where_the_file_says_so(tmp_path, bands, layout):
    pixels = texture(bands=bands)
    pixels[0, 0] = 0
    stored = pixels if layout == "contig" else pixels.transpose(2, 0, 1)
    planar = None if layout == "pages" else layout
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="minisblack", planarconfig=planar)
    found = read_image(tmp_path / "a.tif")
    assert type(found) is np.ndarray
    assert_array_equal(found, pixels)


def test_white_is_zero_is_inverted(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", RGB[..., 0], photometric="miniswhite")
    assert_array_equal(read_image(tmp_path / "a.tif"), 255 - RGB[..., 0])


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
def test_transparent_pixels_are_masked(tmp_path, suffix):
    pixels = OPAQUE.copy()
    pixels[:5, :, 3], pixels[5, :, 3] = 0, 100
    pillow(pixels, lossless=True)(tmp_path / f"a.{suffix}")
    found = read_image(tmp_path / f"a.{suffix}")
    assert_array_equal(found.mask.all(axis=2), pixels[..., 3] == 0)
    assert_array_equal(found[5:], RGB[5:])


@pytest.mark.parametrize("nodata", [0, -9999])
def test_nodata_is_masked(tmp_path, nodata):
    pixels = np.array([[0, 5], [-9999, 7]], np.int16)
    tifffile.imwrite(tmp_path / "a.tif", pixels, extratags=[(42113, "s", 0, str(nodata))])
    assert_array_equal(read_image(tmp_path / "a.tif").mask, pixels == nodata)


def test_a_focal_stack_is_not_taken_for_bands(tmp_path):
    tifffile.imwrite(tmp_path / "z.tif", DEEP.T, imagej=True, metadata={"axes": "ZYX"})
    with pytest.raises(ImageError, match="stack of images"):
        read_image(tmp_path / "z.tif")


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "bmp", "ppm", "gif", "webp"])
@pytest.mark.parametrize("share", [0, 0.003, 0.6])
def test_a_truncated_file_is_named(tmp_path, suffix, share):
    path = tmp_path / f"cut.{suffix}"
    pillow(RGB)(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ImageError, match=f"cut.{suffix}"):
        read_image(path)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ImageError, match=r"gone\.png: No such file"):
        read_image(tmp_path / "gone.png")


def test_an_enormous_image_is_refused_from_its_header(tmp_path):
    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 0, 0, 0, 0)
    chunk = struct.pack(">I", 13) + header + struct.pack(">I", zlib.crc32(header))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + chunk)
    with pytest.raises(ImageError, match="too large"):
        read_image(tmp_path / "a.png")


@pytest.mark.parametrize("pixels", [RGB, DEEP, DEEP[..., 0], texture(bands=4) // 2 * 2])
@pytest.mark.parametrize("codec", ["jp2", "j2k"])
def test_jpeg_2000_keeps_every_bit(tmp_path, pixels, codec):
    pixels = np.ascontiguousarray(pixels)
    options = {"colorspace": imagecodecs.JPEG2K.CLRSPC.GRAY} if pixels.shape[2:] == (4,) else {}
    data = imagecodecs.jpeg2k_encode(pixels, reversible=True, codecformat=codec, **options)
    (tmp_path / f"a.{codec}").write_bytes(data)
    assert_array_equal(read_image(*find_images(tmp_path)), pixels, strict=True)


def test_jpeg_2000_with_alpha(tmp_path):
    pillow(OPAQUE)(tmp_path / "a.jp2")
    assert_array_equal(read_image(tmp_path / "a.jp2"), RGB, strict=True)


@pytest.mark.parametrize(("pixels", "bits"), [(RGB, 8), (DEEP >> 4, 12)])
def test_avif_keeps_every_bit(tmp_path, pixels, bits):
    (tmp_path / "a.avif").write_bytes(imagecodecs.avif_encode(pixels, 100, bitspersample=bits))
    assert_array_equal(read_image(*find_images(tmp_path)), pixels, strict=True)


@pytest.mark.parametrize("name", ["a.HEIC", "a.nef", "a.czi"])
def test_an_image_that_cannot_be_read_is_found_and_named(tmp_path, name):
    tifffile.imwrite(tmp_path / name, RGB)  # A raw file starts with a TIFF thumbnail.
    with pytest.raises(ImageError, match=f"{name}: .* convert it"):
        read_image(*find_images(tmp_path))


def test_postscript_is_not_run(tmp_path):
    pillow(RGB, format="EPS")(tmp_path / "a.png")
    with pytest.raises(ImageError, match="not an image"):
        read_image(tmp_path / "a.png")


def test_four_bits_are_spread_as_a_viewer_spreads_them(tmp_path):
    steps = RGB[..., 0] >> 4
    (tmp_path / "a.pgm").write_bytes(b"P5 40 48 15\n" + steps.tobytes())
    tifffile.imwrite(tmp_path / "a.tif", steps[:, ::2] << 4 | steps[:, 1::2], metadata=None)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        file.pages[0].tags["BitsPerSample"].overwrite(4)
        file.pages[0].tags["ImageWidth"].overwrite(40)
    for path in find_images(tmp_path):
        assert_array_equal(read_image(path), steps * 17)


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp", "pbm"])
def test_black_and_white(tmp_path, suffix):
    pillow(RGB[..., 0] > 128)(tmp_path / f"a.{suffix}")
    assert_array_equal(prepared(tmp_path / f"a.{suffix}")[..., 0], 255 * (RGB[..., 0] > 128))


def test_a_tiff_of_several_images_is_not_read_as_its_first(tmp_path):
    for _ in range(2):
        tifffile.imwrite(tmp_path / "a.tif", RGB, append=True)
    with pytest.raises(ImageError, match="2 images"):
        read_image(tmp_path / "a.tif")


@pytest.mark.parametrize("options", [{"tile": (16, 16)}, {"rowsperstrip": 4, "compression": "lzw"}])
def test_missing_tiles_are_not_read_as_black(tmp_path, options):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, RGB, **options)
    whole = path.read_bytes()
    for size in range(len(whole) // 2, len(whole) - 1000, 97):
        path.write_bytes(whole[:size])
        with pytest.raises(ImageError):
            read_image(path)


def test_a_large_image_is_copied_in_strips(tmp_path, monkeypatch):
    monkeypatch.setattr("texloom.images.pictures._STRIP_PIXELS", 280)
    pillow(RGB)(tmp_path / "a.bmp")
    assert_array_equal(read_image(tmp_path / "a.bmp"), RGB)


@pytest.mark.parametrize("bands", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_png_is_read_as_libpng_wrote_it(tmp_path, bands, dtype):
    pixels = np.dstack([DEEP, DEEP])[..., :bands].astype(dtype) | 1
    png(pixels)(tmp_path / "a.png")
    colors = pixels[..., 0] if bands < 3 else pixels[..., :3]
    assert_array_equal(read_image(tmp_path / "a.png"), colors, strict=True)


def test_a_pngs_transparent_colour_is_masked(tmp_path):
    pillow(RGB[..., 0], transparency=128)(tmp_path / "a.png")
    assert_array_equal(read_image(tmp_path / "a.png").mask, RGB[..., 0] == 128)


@pytest.mark.parametrize("limit", [100, 600], ids=["Pillow's error", "Pillow's warning"])
def test_a_jpeg_may_be_larger_than_pillow_allows(limit, tmp_path, monkeypatch):
    PIL.Image.new("L", (32, 24), 128).save(tmp_path / "photo.jpg")
    monkeypatch.setattr(PIL.Image, "MAX_IMAGE_PIXELS", limit)
    assert_array_equal(read_image(tmp_path / "photo.jpg"), np.full((24, 32), 128))
    assert limit == PIL.Image.MAX_IMAGE_PIXELS
