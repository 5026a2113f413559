import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import texloom
from pictures import texture
from texloom import ImageError, ParameterError, persistence

MEMBERS = [
    {"lbp": {"points": 8, "radius": 1}},
    {"multiscale_cn": {"windows": [15, 7]}},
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
    loaded = persistence.unpack(
        persistence.from_bytes(persistence.to_bytes(persistence.pack(joined)), "saved")
    )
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
        "multiscale",
        "lbp2",
        "color",
    ]


def test_a_members_complaint_names_the_image():
    sized = texloom.descriptor("concat", descriptors=[{"hog": {"pooling": "concatenate"}}, "lbp"])
    with pytest.raises(ImageError, match="image 1: it has 7 × 7 blocks"):
        sized.fit([texture()]).transform([texture(), texture(64, 64)])
    with pytest.raises(ImageError, match="image 0: color_space 'hsv'"):
        texloom.descriptor("concat", descriptors=MEMBERS[2:]).transform([texture(bands=5)])


def test_grey_members_take_grey_and_colour_images_as_they_do_alone():
    images = [texture(bands=None), texture(seed=1)]
    expected = np.hstack([texloom.descriptor(name).transform(images) for name in ("lbp", "hog")])
    joined = texloom.descriptor("concat", descriptors=["lbp", "hog"])
    assert len(joined.get_feature_names_out()) == expected.shape[1]
    assert_array_equal(joined.transform(images), expected)
    assert_array_equal(joined.fit(images[:1]).transform(images), expected)


def test_a_grid_search_reaches_a_members_parameters():
    joined = texloom.descriptor("concat", descriptors=["lbp", "lbp"])
    pipeline = make_pipeline(joined, texloom.classifier("lda"))
    search = GridSearchCV(pipeline, {"concat__lbp2__points": [4]}, cv=2, error_score="raise")
    search.fit([texture(seed=seed) for seed in range(8)], [0, 1] * 4)
    assert [member.points for member in search.best_estimator_[0].members_] == [8, 4]
    with pytest.raises(ParameterError, match="unknown member 'hog'"):
        joined.set_params(hog__cell=4)


def test_one_member_needs_no_list():
    joined = texloom.descriptor("concat", descriptors="lbp")
    assert_array_equal(joined.describe(texture()), texloom.descriptor("lbp").describe(texture()))


def test_bands_are_not_chosen_twice():
    with pytest.raises(ParameterError, match="not on both"):
        texloom.descriptor("concat", descriptors=[{"lbp": {"bands": 0}}], bands=[2, 1])


def test_the_members_are_limited():
    with pytest.raises(ParameterError, match="at most 64"):
        texloom.descriptor("concat", descriptors=["sgf"] * 65)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        (["lpb"], "did you mean 'lbp'"),
        ([{"lbp": {"point": 8}}], "did you mean 'points'"),
        ([{"lbp": {"value_range": [0, 9]}}], "on the concat"),
        ([3], "should be a name"),
        ([], "one or more"),
    ],
)
def test_bad_members_are_refused(members, message):
    with pytest.raises(ParameterError, match=message):
        texloom.descriptor("concat", descriptors=members)
