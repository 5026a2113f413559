import numpy as np
import pytest
from numpy.testing import assert_array_equal

import texloom
from pictures import texture
from texloom import ImageError, ParameterError, state

MEMBERS = [
    {"lbp": {"points": 8, "radius": 1}},
    {"multilayer_cn": {"radii": [1, 2], "thresholds": 3}},
    {"lbp": {"channels": "each", "color_space": "hsv"}},
    {"color_stats": {"bands": [2]}},
]


@pytest.mark.parametrize("scale", [1, 13], ids=["8-bit", "12-bit"])
def test_it_joins_what_its_members_give_alone(scale):
    images = [texture(seed=seed).astype(np.uint16) * scale for seed in range(3)]
    joined = texloom.descriptor("concat", descriptors=MEMBERS[:3]).fit(images)
    alone = [texloom.descriptor(name, **given) for m in MEMBERS[:3] for name, given in m.items()]
    expected = np.hstack([member.fit_transform(images) for member in alone])
    assert_array_equal(joined.transform(images), expected)
    loaded = state.unpack(state.from_bytes(state.to_bytes(state.pack(joined)), "saved"))
    assert_array_equal(loaded.transform(images), expected)


def test_it_keeps_the_contract_with_members_that_learn():
    members = [*MEMBERS, texloom.descriptor("hog"), {"concat": {"descriptors": ["glcm"]}}]
    texloom.testing.check_descriptor(texloom.descriptor("concat", descriptors=members))


def test_names_say_which_member_gave_them():
    names = (
        texloom.descriptor("concat", descriptors=MEMBERS).fit([texture()]).get_feature_names_out()
    )
    assert list(dict.fromkeys(name.split("_")[0] for name in names)) == [
        "lbp",
        "multilayer",
        "lbp2",
        "color",
    ]


def test_a_members_complaint_names_the_image():
    sized = texloom.descriptor("concat", descriptors=[{"hog": {"pooling": "concatenate"}}, "lbp"])
    with pytest.raises(ImageError, match="image 1: it has 7 × 7 blocks"):
        sized.fit([texture()]).transform([texture(), texture(64, 64)])
    with pytest.raises(ImageError, match="image 0: color_space 'hsv'"):
        texloom.descriptor("concat", descriptors=MEMBERS[2:]).transform([texture(bands=5)])


@pytest.mark.parametrize(
    ("members", "message"),
    [
        (["lpb"], "did you mean 'lbp'"),
        ([{"lbp": {"point": 8}}], "did you mean 'points'"),
        ([{"lbp": {"value_range": [0, 9]}}], "on the concat"),
        ([3], "a descriptor, its name"),
        ([], "at least 1"),
    ],
)
def test_bad_members_are_refused(members, message):
    with pytest.raises(ParameterError, match=message):
        texloom.descriptor("concat", descriptors=members)
