"""Which files are images, by their suffixes."""

_READ = """.apng .avif .bmp .btf .dib .gif .gtiff .j2c .j2k .jfif .jp2 .jpe .jpeg .jpf .jpg .jpx
    .lsm .mpo .pbm .pcx .pgm .png .pnm .ppm .qoi .ras .svs .tf8 .tga .tif .tiff .webp"""

_NOT_READ = {
    "a HEIF": ".heic .heif .hif",
    "a JPEG XL": ".jxl",
    "a camera raw": ".arw .cr2 .cr3 .dng .nef .nrw .orf .pef .raf .rw2 .srw",
    "a microscope's own": ".czi .dm3 .dm4 .ims .lif .mrxs .nd2 .ndpi .oib .oir .vsi",
    "a DICOM": ".dcm .dicom",
    "a NIfTI": ".nii",
    "a FITS": ".fits",
    "a high dynamic range": ".exr .pfm",
}

NOT_READ = {suffix: kind for kind, suffixes in _NOT_READ.items() for suffix in suffixes.split()}
"""Images that are found, so that each is named and none goes missing unnoticed. They are told by
suffix because many are TIFF inside, with a thumbnail where the picture should be."""

SUFFIXES = frozenset({*_READ.split(), *NOT_READ})

BY_PILLOW = ("BMP", "GIF", "WEBP", "PPM", "SUN", "PCX", "QOI", "DIB", "TGA")
"""What Pillow may take a file for. Left to itself, it would hand PostScript to Ghostscript."""
