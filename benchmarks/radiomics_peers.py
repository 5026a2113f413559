"""Times one radiomics peer, in a Python of its own, for `regions.py`.

    python radiomics_peers.py pictologics|pyradiomics

Each line of input names an .npz file of grey levels and a mask. The answer is the processor seconds
that the peer's texture families take on them.
"""

import logging
import os
import sys
import time

import numpy as np


def pictologics():
    # Its import would compile every kernel that it has, for minutes.
    os.environ["PICTOLOGICS_DISABLE_WARMUP"] = os.environ["NUMBA_NUM_THREADS"] = "1"
    from pictologics.features.texture import calculate_all_texture_features

    return lambda levels, mask: lambda: calculate_all_texture_features(levels, mask, 32)


def pyradiomics():
    import radiomics
    import SimpleITK

    radiomics.logger.setLevel(logging.ERROR)
    families = [
        radiomics.getFeatureClasses()[name] for name in ("glcm", "glrlm", "glszm", "gldm", "ngtdm")
    ]

    def prepare(levels, mask):
        images = [SimpleITK.GetImageFromArray(array) for array in (levels, mask)]
        settings = {"binWidth": 1, "force2D": len(levels) == 1}
        return lambda: [family(*images, **settings).execute() for family in families]

    return prepare


if __name__ == "__main__":
    prepare = {"pictologics": pictologics, "pyradiomics": pyradiomics}[sys.argv[1]]()
    for line in sys.stdin:
        with np.load(line.strip()) as arrays:
            call = prepare(arrays["levels"], arrays["mask"])
        began = time.process_time()
        call()
        print(time.process_time() - began, flush=True)
