"""Offers ``deep``. Every command imports this module, so it holds no more."""

import texloom


@texloom.hookimpl
def texloom_descriptors() -> dict[str, str]:
    return {"deep": "texloom_deep.descriptor:Deep"}


@texloom.hookimpl
def texloom_filter_banks() -> dict[str, str]:
    return {"deep": "texloom_deep.patches:DeepPatches"}
