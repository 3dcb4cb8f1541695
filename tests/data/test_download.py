import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from filelock import FileLock

from data.miniature import AWA2_CLASSES, archive_server, jpeg, tarred, zipped  # noqa: F401
from oodlens.data.download import download
from oodlens.data.published import transfer
from oodlens.data.sources import open_ood, open_sets
from oodlens.errors import OodlensError

CHUNK = 1 << 16


@pytest.fixture
def server(archive_server, monkeypatch):  # noqa: F811
    monkeypatch.setattr(transfer, "_PAUSES", (0, 0))
    padding = np.random.default_rng(0).bytes(4 * CHUNK)
    members = {"SUN/images/a.jpg": jpeg(0), "SUN/padding.bin": padding}
    archive_server.files["SUN.tar.gz"] = tarred(members)
    return archive_server


def test_the_papers_sets_download_and_open(server, tmp_path):
    names = ["awa2", "coco", "places", "sun", "textures"]
    download(names, tmp_path, server.url, server.checksums)
    sets = open_sets("awa2", "coco", names[2:], tmp_path)
    assert (sets.name, sets.id.classes, len(sets.id)) == ("awa2", AWA2_CLASSES, 60)
    assert len(sets.aux) == 30
    assert {s.name: len(s) for s in sets.ood} == {"places": 20, "sun": 1, "textures": 20}
    assert sets.aux.image(0).size == (64, 48)
    assert not [*tmp_path.rglob("*.zip"), *tmp_path.rglob("*.gz")]

    server.requests.clear()
    download(names, tmp_path, server.url)
    assert server.requests == []


@pytest.mark.parametrize(("ranges", "starts"), [(True, [0, CHUNK, 2 * CHUNK]), (False, [0, 0, 0])])
def test_a_dropped_connection_is_resumed(server, tmp_path, ranges, starts):
    server.honours_ranges, server.drops["SUN.tar.gz"] = ranges, [CHUNK, CHUNK]
    download(["sun"], tmp_path, server.url, server.checksums)
    assert [start for _, start in server.requests] == starts
    assert (tmp_path / "SUN/images/a.jpg").read_bytes() == jpeg(0)


@pytest.mark.parametrize("changed", [False, True])
def test_a_rerun_resumes_unless_the_file_changed(server, tmp_path, changed):
    server.drops["SUN.tar.gz"] = [CHUNK, 0, 0]
    with pytest.raises(OodlensError, match="connection keeps failing"):
        download(["sun"], tmp_path, server.url)
    assert not (tmp_path / "SUN").exists()
    if changed:
        server.modified = "Tue, 02 Jan 2018 00:00:00 GMT"
    download(["sun"], tmp_path, server.url, server.checksums)
    assert server.requests[-1] == ("SUN.tar.gz", 0 if changed else CHUNK)


def test_a_404_names_address_and_folder_and_spares_the_other_sets(server, tmp_path):
    content = server.files.pop("train2017.zip")
    with pytest.raises(OodlensError, match="404") as error:
        download(["coco", "sun"], tmp_path, server.url)
    assert f"{server.url}/train2017.zip" in str(error.value)
    assert str(tmp_path / "coco") in str(error.value)
    assert not (tmp_path / "coco").exists()
    assert (tmp_path / "SUN").is_dir()

    server.files["train2017.zip"] = content
    server.requests.clear()
    download(["coco"], tmp_path, server.url)
    assert server.requests == [("train2017.zip", 0)]


def test_a_wrong_checksum_is_refused(server, tmp_path):
    with pytest.raises(OodlensError, match="should be fff73e5086ae6bdbea199a49dfb8a4c1"):
        download(["textures"], tmp_path, server.url)
    assert not (tmp_path / "dtd").exists()
    download(["textures"], tmp_path, server.url, {"textures": None})
    assert len(open_ood(["textures"], tmp_path)[0]) == 20


@pytest.mark.parametrize(
    ("name", "file", "build", "reason"),
    [
        ("sun", "SUN.tar.gz", lambda top: tarred({"../../../../out.jpg": b"x"}), "outside"),
        ("sun", "SUN.tar.gz", lambda top: tarred({f"{top}/out.jpg": b"x"}), "outside"),
        ("sun", "SUN.tar.gz", lambda top: tarred({"SUN": str(top), "SUN/out.jpg": b"x"}), "link"),
        ("awa2", "AwA2-data.zip", lambda top: zipped({"../../../../out.jpg": b"x"}), "outside"),
        ("awa2", "AwA2-data.zip", lambda top: b"<html>Moved</html>", "not a whole archive"),
        ("sun", "SUN.tar.gz", lambda top: b"<html>Moved</html>", "not a whole archive"),
        ("sun", "SUN.tar.gz", lambda top: tarred({"SUN/images/a.jpg": jpeg(0)})[:-6], "whole"),
        ("sun", "SUN.tar.gz", lambda top: tarred({"other/a.jpg": jpeg(0)}), "published layout"),
    ],
)
def test_a_bad_archive_leaves_nothing(server, tmp_path, name, file, build, reason):
    good, server.files[file] = server.files[file], build(tmp_path)
    root = tmp_path / "root"
    with pytest.raises(OodlensError, match=reason):
        download([name], root, server.url)
    assert not list(tmp_path.rglob("*.jpg"))
    assert [path.name for path in root.iterdir()] == [".downloads"]

    server.files[file] = good
    download([name], root, server.url)
    assert len(open_ood([name], root)[0]) > 0


def test_a_half_filled_folder_is_reported_and_left_alone(server, tmp_path):
    download(["awa2", "coco"], tmp_path, server.url)
    shutil.rmtree(tmp_path / "Animals_with_Attributes2/JPEGImages/antelope")
    (tmp_path / "coco/train2017/000000000001.jpg").unlink()
    with pytest.raises(OodlensError, match=r"(?s)incomplete.*antelope.*train2017 lacks 1"):
        download(["awa2", "coco"], tmp_path, server.url)
    assert (tmp_path / "coco/train2017/000000000002.jpg").exists()


def test_a_full_disk_is_reported_before_the_transfer(server, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=100))
    with pytest.raises(OodlensError, match="disk space"):
        download(["sun"], tmp_path, server.url)
    assert [path.stat().st_size for path in tmp_path.rglob("*.part")] == [0]


def test_two_downloads_of_one_set_do_not_mix(server, tmp_path):
    (tmp_path / ".downloads").mkdir()
    with FileLock(tmp_path / ".downloads/sun.lock"), pytest.raises(OodlensError, match="Another"):
        download(["sun"], tmp_path, server.url)


def test_an_unknown_name_lists_the_choices(server, tmp_path):
    with pytest.raises(OodlensError, match="awa2, coco, places, sun, textures"):
        download(["imagenet"], tmp_path, server.url)
