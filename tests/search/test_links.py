import io
import json
import shutil

import numpy as np
import PIL.Image
import pytest

from folders import CLASSES, save
from texloom import TexloomError, synthetic
from texloom.search import build_index, copy_links, open_index
from texloom.search.database import transaction


def fresh(name, seed=99):
    return synthetic.texture(name, seed, 48)


def test_a_link_is_followed_from_a_similar_patch_of_another_image(index):
    mosaic = np.hstack([fresh(name) for name in CLASSES])
    for place, name in enumerate(CLASSES):
        index.links.add(mosaic, box=(48 * place, 0, 40, 40), text=name)
    for name in CLASSES:
        found = index.links.follow(fresh(name, 98))
        assert found[0].link.target == name
        assert [match.similar for match in found] == [True, False, False]


def test_links_outlive_their_files_a_refit_and_another_descriptor(index, images):
    source, target = save(images / "s.png", fresh("moss")), save(images / "t.png", fresh("bark"))
    build_index(images, index.path)
    links = [
        index.links.add(source, box="4,4,40,40", image=target, title="Sofa"),
        index.links.add(fresh("sand"), url="https://example.org/sand"),
    ]
    source.unlink()
    target.unlink()
    for options in ({}, {"refit": True}, {"refit": True, "descriptor": "edge_region", "tiles": 24}):
        build_index(images, index.path, **options)
        assert list(index.links) == links
        best = index.links.follow(fresh("moss"), box=(4, 4, 40, 40))[0]
        assert (best.link, best.distance) == (links[0], 0)
    np.testing.assert_array_equal(index.links.patch(1), fresh("moss")[4:44, 4:44])
    picture = np.array(PIL.Image.open(io.BytesIO(index.links.picture(1))), float)
    assert np.abs(picture - fresh("bark")).mean() < 10


def test_a_patch_keeps_its_depth_and_mask(index):
    pixels = np.ma.MaskedArray(fresh("moss") * np.uint16(257), False)
    pixels[:5] = np.ma.masked
    kept = index.links.patch(index.links.add(pixels, text="deep").id)
    assert (kept.dtype, kept.tolist()) == (pixels.dtype, pixels.tolist())


def test_a_link_that_the_new_descriptor_cannot_describe_waits_for_the_next(index):
    index.links.add(fresh("moss"), box=(0, 0, 3, 3), text="tiny")
    build_index([], index.path, "edge_region", refit=True)
    with pytest.warns(UserWarning, match="link 1 is kept"):
        assert index.links.follow(fresh("moss")) == []
    build_index([], index.path, "ring_cn", refit=True)
    assert len(index.links.follow(fresh("moss"))) == 1


def test_links_are_copied_once_and_out_of_a_damaged_index(cli, index, images, tmp_path):
    index.links.add(images / "moss" / "moss_0.png", image=images / "sand" / "sand_0.png")
    index.links.add(fresh("sand"), text="two\nlines")
    index.links.add(fresh("coral"), text="two\nlines")
    with transaction(index.path, write=True) as database:
        database.execute("DROP TABLE about")
    assert "link copy" in cli("index", images, "-o", index.path).stderr
    new = build_index(images, tmp_path / "new.index")
    assert "3 copied" in cli("link", "copy", index.path, new.path).stderr
    assert copy_links(index.path, new.path) == copy_links(new.path, new.path) == 0
    assert list(new.links) == list(index.links)


def test_a_backup_needs_no_index_to_go_into(cli, index, images, tmp_path):
    index.links.add(images / "moss" / "moss_0.png", image=images / "sand" / "sand_0.png")
    assert cli("link", "copy", index.path, tmp_path / "new" / "backup").returncode == 0
    backup = open_index(tmp_path / "new" / "backup")
    assert backup.links.follow(fresh("moss")) == index.links.follow(fresh("moss"))
    assert "holds no images" in cli("search", backup.path, images / "moss" / "moss_0.png").stderr
    assert build_index(images, backup.path).search(fresh("moss")) == index.search(fresh("moss"))


def test_links_are_rescued_from_a_file_that_is_cut_short(cli, index, tmp_path):
    new = open_index(shutil.copy(index.path, tmp_path))
    for name in CLASSES:
        index.links.add(synthetic.texture(name, 0, 64), text=name)
    index.path.write_bytes(index.path.read_bytes()[:-5000])
    assert "link copy" in cli("link", "list", index.path).stderr
    done = cli("link", "copy", index.path, new.path)
    assert (done.returncode, done.stderr.count("has lost its pixels")) == (1, 1)
    assert [link.target for link in new.links] == list(CLASSES)
    with pytest.warns(UserWarning, match="link 3 is kept"):
        assert len(new.links.follow(fresh("moss"))) == 2

    for pages in range(9, 0, -1):
        index.path.write_bytes(index.path.read_bytes()[: pages * 4096 + 100])
        assert (done := cli("link", "copy", index.path, new.path)).returncode
    assert "none of its links can be read" in done.stderr


@pytest.mark.parametrize("refit", [False, True])
def test_links_follow_their_files_when_those_are_renamed(index, images, refit):
    index.links.add(images / "moss" / "moss_0.png", image=images / "sand" / "sand_0.png")
    renamed = (images / "moss").rename(images / "green") / "moss_0.png"
    target = (images / "sand" / "sand_0.png").rename(images / "beach.png")
    (link,) = build_index(images, index.path, refit=refit).links
    assert (link.source, link.target) == (renamed, str(target))


def test_the_picture_of_a_deleted_target_can_be_saved(cli, index, images, tmp_path):
    index.links.add(fresh("moss"), image=(target := images / "sand" / "sand_0.png"))
    assert "link picture" not in cli("link", "list", index.path).stdout
    target.unlink()
    assert "link picture" in cli("link", "list", index.path).stdout
    command = ("link", "picture", index.path, 1, "-o", tmp_path / "kept.jpg")
    save(tmp_path / "kept.jpg", fresh("sand"))
    assert [cli(*command).returncode, cli(*command, "--force").returncode] == [2, 0]
    assert (tmp_path / "kept.jpg").read_bytes() == index.links.picture(1)


def test_no_similar_link_is_hidden_unless_k_says_so(cli, index, images):
    moss = images / "moss" / "moss_0.png"
    for source in [fresh("sand"), *[moss] * 6]:
        index.links.add(source, text="words")
    for options, count in (([], 6), (["-k", 2], 2), (["-k", 9], 7)):
        assert cli("link", "follow", index.path, moss, *options).stdout.count("words") == count


def test_a_link_is_in_the_file_itself_though_a_reader_has_it_open(index, tmp_path):
    with transaction(index.path) as reader:
        reader.execute("COMMIT")
        index.links.add(fresh("moss"), text="safe")
        assert len(open_index(shutil.copy(index.path, tmp_path)).links) == 1


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"text": "a", "url": "https://example.org"},
        {"text": " "},
        {"text": "x" * 100_001},
        {"text": "\udce9"},
        {"text": "a", "box": (0, 0, 2, 2)},
        {"image": "missing.png"},
        *({"url": url} for url in ("javascript:alert(1)", " JavaScript://example.org/%0aalert(1)")),
        *({"url": url} for url in ("data:text/html,x", "file:///x", "//example.org", "https://")),
    ],
)
def test_a_bad_link_is_refused(index, options):
    with pytest.raises(TexloomError):
        index.links.add(fresh("moss"), **options)
    assert not len(index.links)


def test_the_commands(cli, index, images):
    moss, sand = images / "moss" / "moss_0.png", images / "sand" / "sand_0.png"
    assert cli("link", "add", index.path, sand, "--url", "https://example.org").stdout == "1\n"
    cli(
        "link",
        "add",
        index.path,
        moss,
        "--box",
        "0,0,40,40",
        "--text",
        "soft\x1b[2J",
        "--title",
        "M",
    )
    followed = json.loads(cli("link", "follow", index.path, moss, "--json").stdout)["links"]
    assert [(link["id"], link["box"]) for link in followed] == [(2, [0, 0, 40, 40]), (1, None)]
    assert "similar  #2  text   M: soft\\x1b[2J" in cli("link", "follow", index.path, moss).stdout
    assert "no link 7" in cli("link", "remove", index.path, 1, 7).stderr
    assert cli("link", "remove", index.path, 2).returncode == 0
    assert cli("link", "list", index.path).stdout == "#1  url    https://example.org\n"
