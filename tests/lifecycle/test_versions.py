import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from genet_core.errors import GenetError, ModelError
from genet_core.registry.storage import open_storage
from genet_core.registry.versions import Versions
from tests.service.processes import until


def publish(versions, content=b"weights", promote=True, **facts):
    with TemporaryDirectory() as staged:
        Path(staged, "items.npy").write_bytes(content)
        version = versions.publish(Path(staged), **facts).version
    if promote:
        versions.promote(version)
    return version


def test_a_version_is_served_only_once_promoted(models):
    versions = Versions(models)
    assert (versions.current(), versions.ids()) == (None, [])
    version = publish(versions, promote=False, settings={"seed": 3})
    assert (versions.current(), versions.ids()) == (None, [version])
    with pytest.raises(ModelError, match="no current version"):
        versions.open()
    Versions(models).promote(version)
    folder, manifest = versions.open()
    assert (folder / "items.npy").read_bytes() == b"weights"
    assert (manifest.version, manifest.settings) == (version, {"seed": 3})


def test_rollback_walks_back_through_what_was_current(models):
    versions = Versions(models)
    first, second = publish(versions), publish(versions)
    publish(versions, promote=False)
    publish(versions)
    assert [versions.rollback(), versions.rollback(), versions.current()] == [second, first, first]
    with pytest.raises(ModelError, match="no earlier version"):
        versions.rollback()


def test_prune_keeps_the_current_version_and_then_the_way_back(models):
    versions = Versions(models)
    oldest, previous, current = (publish(versions) for _ in range(3))
    refused, newest = (publish(versions, promote=False) for _ in range(2))
    assert versions.prune(keep=2) == [oldest, refused]
    assert versions.prune(keep=1) == [newest]
    assert versions.prune(keep=0) == [previous]
    assert versions.ids() == [current] == [versions.open().manifest.version]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("items.npy", b"weighty", r"items.npy fails its checksum"),
        ("items.npy", None, r"items.npy is missing"),
        ("manifest.json", b'{"format": 1, "vers', "damaged"),
        ("manifest.json", b'{"format": 3}', "format 3.*upgrade"),
    ],
)
def test_a_bad_version_cannot_become_current(models, name, content, message):
    versions = Versions(models)
    good, bad = publish(versions), publish(versions, promote=False)
    path = f"versions/{bad}/{name}"
    versions.storage.write(path, content) if content else versions.storage.remove(path)
    with pytest.raises(ModelError, match=message):
        versions.promote(bad)
    assert versions.current() == good


@pytest.mark.parametrize("version", ["20200101-000000-000000", "../elsewhere", ""])
def test_an_unknown_version_is_refused(tmp_path, version):
    versions = Versions(tmp_path)
    current = publish(versions)
    with pytest.raises(ModelError, match="has no version"):
        versions.promote(version)
    assert versions.current() == current


def test_a_pointer_of_a_newer_format_is_refused(tmp_path):
    (tmp_path / "current.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(ModelError, match="upgrade"):
        Versions(tmp_path).current()


def test_the_folder_can_be_moved(tmp_path):
    first, second = (publish(Versions(tmp_path / "here")) for _ in range(2))
    moved = Versions(shutil.move(tmp_path / "here", tmp_path / "there"))
    assert (moved.open().manifest.version, moved.rollback()) == (second, first)


@pytest.mark.parametrize("host", ["", "localhost"])
def test_a_file_url_is_the_plain_path(tmp_path, host):
    folder = tmp_path / "new" / "my models"
    versions = Versions(folder.as_uri().replace("//", f"//{host}", 1))
    versions.storage.check_writable()
    version = publish(versions)
    assert versions.open().folder == folder / "versions" / version


def test_a_file_url_with_a_host_is_refused():
    with pytest.raises(GenetError, match="absolute path"):
        Versions("file://srv/models")


def test_a_fingerprint_tells_a_file_from_its_copy(models):
    storage, copy = open_storage(models), open_storage(f"{models}-copy")
    assert storage.fingerprint("note") is None
    for one in (storage, copy):
        one.write("note", b"same")
    taken = storage.fingerprint("note")
    storage.write("other", b"")
    assert open_storage(models).fingerprint("note") == taken != copy.fingerprint("note")
    until(lambda: storage.write("note", b"same") or storage.fingerprint("note") != taken)


def test_a_fingerprint_follows_its_folder_but_not_its_inode(tmp_path):
    open_storage(tmp_path / "here").write("note", b"same")
    taken = open_storage(tmp_path / "here").fingerprint("note")
    moved = open_storage((tmp_path / "here").rename(tmp_path / "there"))
    assert moved.fingerprint("note") == taken
    note = tmp_path / "there" / "note"
    shutil.copy2(note, tmp_path / "backup")
    # A restore in place keeps the inode, the content and the modification time.
    until(lambda: shutil.copy2(tmp_path / "backup", note) and moved.fingerprint("note") != taken)


def test_a_half_published_version_is_unseen_and_swept_once_old(models):
    versions = Versions(models)
    abandoned, in_progress = "20200101-000000-000000", "29990101-000000-000000"
    for name in (abandoned, f".{abandoned}.draft", in_progress):
        versions.storage.write(f"versions/{name}/items.npy", b"wei")
    assert versions.ids() == []
    version = publish(versions)
    files = (f"{name}/items.npy" for name in (abandoned, f".{abandoned}.draft", in_progress))
    assert [versions.storage.read(f"versions/{file}") for file in files] == [None, None, b"wei"]
    assert versions.ids() == [version]


def test_a_publication_that_fails_midway_leaves_nothing(models, tmp_path):
    staged = tmp_path / "staged"
    staged.mkdir()
    (staged / "a.npy").write_bytes(b"copied")
    (staged / "z.npy").symlink_to(tmp_path / "gone")
    versions = Versions(models)
    with pytest.raises(OSError, match=r"z\.npy"):
        versions.storage.upload(staged, "versions/new", last="z.npy")
    assert versions.storage.read("versions/new/a.npy") is None
    assert not (tmp_path / "models").exists()


def test_few_copies_of_remote_versions_stay_on_local_disk(bucket):
    versions = Versions(bucket)
    published = [publish(versions) for _ in range(5)]
    assert sorted(path.name for path in versions.open().folder.parent.iterdir()) == published[-3:]


def test_a_damaged_local_copy_is_fetched_again(bucket):
    versions = Versions(bucket)
    publish(versions)
    (versions.open().folder / "items.npy").write_bytes(b"rot")
    assert (versions.open().folder / "items.npy").read_bytes() == b"weights"


def test_a_url_of_an_unknown_kind_is_refused():
    with pytest.raises(GenetError, match="cannot open nonsense://"):
        Versions("nonsense://bucket/models")


def test_a_url_with_a_password_is_refused_without_showing_it():
    with pytest.raises(GenetError, match="password") as refused:
        Versions("nonsense://me:hunter2@bucket/models")
    assert "hunter2" not in str(refused.value)
