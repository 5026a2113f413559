"""Which files are images, by their suffixes."""

_PICTURES = """.apng .avif .bmp .btf .dib .gif .gtiff .j2c .j2k .jfif .jp2 .jpe .jpeg .jpf .jpg .jpx
    .lsm .mpo .pbm .pcx .pgm .png .pnm .ppm .qoi .ras .svs .tf8 .tga .tif .tiff .webp"""

PICTURES = frozenset(_PICTURES.split())

_BY_GDAL = """.asc .bil .bip .bsq .dem .dt1 .dt2 .grb .grb2 .grd .h5 .hdf5 .hgt .img .nc .nc4 .ntf
    .rst"""
"""Not VRT, which only points to other files, and may fetch them from anywhere."""

TIFF = (".tif", ".tiff", ".btf", ".tf8", ".lsm")

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

JPEG = (".jpg", ".jpeg", ".jpe", ".jfif")

WITH_SIDECARS = frozenset({*JPEG, ".png", ".jp2", ".j2k", ".bmp", ".gif", ".webp"})
"""Pictures beside which GDAL may keep nodata, a mask or a scale. TIFF has a reader of its own."""

ARRAYS = (".npy", ".h5", ".hdf5")
"""Files that may hold an image, or what another program found in one."""

POLYGONS = (".geojson", ".json", ".gpkg", ".shp", ".fgb", ".kml", ".gml", ".zip")

_CONVERT = "convert it to TIFF or PNG"
_VOLUME = "measure it as a volume with `texloom extract -d radiomics`, or save slices as TIFF"
_NOT_READ = {
    ("a HEIF", _CONVERT): ".heic .heif .hif",
    ("a JPEG XL", _CONVERT): ".jxl",
    ("a camera raw", _CONVERT): ".arw .cr2 .cr3 .dng .nef .nrw .orf .pef .raf .rw2 .srw",
    ("a microscope's own", "convert it to OME-TIFF, as Bio-Formats' bfconvert does"): (
        ".czi .dm3 .dm4 .emd .ims .lif .lof .mrc .nd2 .oib .oif .oir .ser .zvi"
    ),
    ("a slide scanner's", "export a region as TIFF, as QuPath does"): (
        ".bif .isyntax .mrxs .ndpi .qptiff .scn .svslide .vms .vmu .vsi"
    ),
    ("a DICOM", _VOLUME): ".dcm .dicom .ima",
    ("a NIfTI", _VOLUME): ".nii .nii.gz",
    ("an NRRD", _VOLUME): ".nrrd .nhdr",
    ("a MetaImage", _VOLUME): ".mha .mhd",
    ("a FITS", _CONVERT): ".fits .fit .fts .fits.gz",
    ("a high dynamic range", _CONVERT): ".exr .pfm",
    ("a layered", _CONVERT): ".psd .xcf",
    ("a compressed map", "convert it to GeoTIFF"): ".ecw .sid",
    ("a NumPy", "save it as TIFF, or load it and pass the array in Python"): ".npy",
    ("a gzipped TIFF", "unpack it"): ".tif.gz .tiff.gz",
}

NOT_READ = {
    suffix: f"it is {kind} file, which cannot be read as a picture; {remedy}"
    for (kind, remedy), suffixes in _NOT_READ.items()
    for suffix in suffixes.split()
}
"""Images that are found, so that each is named and none goes missing unnoticed. They are told by
suffix because many are TIFF inside, with a thumbnail where the picture should be."""

SUFFIXES = frozenset({*PICTURES, *_BY_GDAL.split(), *NOT_READ})

BY_PILLOW = ("BMP", "GIF", "WEBP", "PPM", "SUN", "PCX", "QOI", "DIB", "TGA")
"""What Pillow may take a file for. Left to itself, it would hand PostScript to Ghostscript."""


def suffix_of(name: str) -> str:
    """In lower case, and with both parts of one such as ``.nii.gz``."""
    if (start := name.rfind(".")) < 0:
        return ""
    suffix = name[start:].lower()
    return suffix_of(name[:start]) + suffix if suffix == ".gz" else suffix
