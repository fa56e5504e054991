"""The forms in which an image arrives, whole and damaged."""

import gzip
import json
import os
import random
import tarfile
import tempfile

import pytest
from support.images import COMPRESSORS, Layout, docker_members, installed, layer, oci_members, python_at, symlink
from support.miniature import write_files

from depcheck import limits
from depcheck.environment.discovery import open_environment
from depcheck.errors import CannotCheck
from depcheck.request import Request

SITE = "/usr/lib/python3.12/site-packages"
LAYERS = [layer(python_at("/usr")), layer(installed(SITE, "app 1", {"app.py": "x = 1"}))]

both_ways = pytest.mark.parametrize("piped", [False, True], ids=["file", "piped"])


def assert_is_ours(environment):
    assert list(environment.installed) == ["app"]
    assert environment.tree.read(f"{SITE}/app.py") == b"x = 1"


@both_ways
@pytest.mark.parametrize("compression", COMPRESSORS)
def test_compressed_layers(opened, compression, piped):
    assert_is_ours(opened(oci_members(LAYERS, compression), piped=piped))


@both_ways
@pytest.mark.parametrize("compression", COMPRESSORS)
def test_a_compressed_archive(opened, compression, piped):
    assert_is_ours(opened(COMPRESSORS[compression](layer(docker_members(LAYERS))), piped=piped))


@pytest.mark.parametrize(("compression", "filler"), [("gzip", b""), ("zstd", b"\x50\x2a\x4d\x18\x01\0\0\0x")])
def test_a_layer_in_many_frames(opened, monkeypatch, compression, filler):
    compress = COMPRESSORS[compression]
    monkeypatch.setitem(
        COMPRESSORS, "frames", lambda data: filler + compress(data[:700]) + filler + compress(data[700:])
    )
    assert_is_ours(opened(oci_members(LAYERS, "frames")))


@pytest.mark.parametrize("transport", ["", "oci:"])
def test_a_layout(opened, tmp_path, transport):
    write_files(tmp_path / "layout", oci_members(LAYERS))
    assert_is_ours(opened(f"{transport}{tmp_path}/layout"))


def test_a_layout_cannot_link_to_the_host(opened, tmp_path):
    write_files(tmp_path / "layout", oci_members(LAYERS))
    (tmp_path / "layout/blobs").rename(tmp_path / "blobs")
    (tmp_path / "layout/blobs").symlink_to(tmp_path / "blobs")
    with pytest.raises(CannotCheck, match="no manifest"):
        opened(tmp_path / "layout")


@both_ways
def test_a_flat_file_system(opened, piped):
    environment = opened({**python_at("/usr"), **installed(SITE, "app 1", {"app.py": "x = 1"})}, piped=piped)
    assert_is_ours(environment)
    assert environment.kind == "rootfs"


@both_ways
def test_layers_behind_links(opened, piped):
    members = docker_members(LAYERS)
    name = next(iter(members))
    members |= {"0" * 64 + ".tar": members[name], name: symlink("../" + "0" * 64 + ".tar")}
    assert_is_ours(opened({f"./{name}": content for name, content in members.items()}, piped=piped))


@both_ways
def test_platforms(opened, piped, monkeypatch):
    layout = Layout()
    arm = [layer(python_at("/usr", triplet="aarch64-linux-gnu"))]
    attestation = {"config": layout.add({"os": "unknown", "rootfs": {}}), "layers": [layout.add({"a": 1})]}
    never_pulled = {"digest": "sha256:" + "0" * 64}
    images = [layout.add(attestation), never_pulled, layout.image(arm, architecture="arm64"), layout.image(LAYERS)]
    members = layout.members(layout.add({"manifests": images}))
    monkeypatch.setattr("platform.machine", lambda: "x86_64")
    default = opened(members, piped=piped)
    assert default.notices == ("Took linux/amd64 of linux/arm64, linux/amd64. Choose with --python-platform.",)
    for asked in ("aarch64-manylinux_2_28", "manylinux2014_aarch64", "linux/arm64"):
        assert opened(members, piped=piped, python_platform=asked).python.machine == "aarch64"
    with pytest.raises(CannotCheck, match="no image for s390x, only linux/arm64, linux/amd64"):
        opened(members, piped=piped, python_platform="s390x")


@both_ways
def test_of_several_images_the_user_chooses(opened, piped):
    layout = Layout()
    members = layout.members(layout.image(LAYERS[:1], name="base:1"), layout.image(LAYERS, name="team/app:latest"))
    with pytest.raises(CannotCheck, match=r"several images \(base:1, team/app:latest\)"):
        opened(members, piped=piped)
    assert_is_ours(opened(members, piped=piped, name="app"))
    with pytest.raises(CannotCheck, match="no image named other"):
        opened(members, piped=piped, name="other")


def test_an_image_in_both_lists_is_one(opened):
    members = oci_members(LAYERS, "plain")
    *layers, config, _, _, _ = members
    assert_is_ours(opened({**members, "manifest.json": json.dumps([{"Config": config, "Layers": layers}])}))


@both_ways
@pytest.mark.parametrize("compression", ["plain", "gzip", "zstd"])
def test_an_archive_cut_anywhere_is_refused(opened, compression, piped):
    whole = layer(docker_members(LAYERS))
    data = COMPRESSORS[compression](whole)
    end = len(whole.rstrip(b"\0")) if compression == "plain" else len(data)
    for length in [*range(512, end, 2560), end - 1]:
        with pytest.raises(CannotCheck, match="cut short"):
            opened(data[:length], piped=piped)


@both_ways
@pytest.mark.parametrize("compression", ["plain", "gzip", "zstd"])
def test_a_changed_byte_in_any_blob_is_refused(opened, compression, piped):
    members = oci_members(LAYERS, compression)
    for name in (name for name in members if name.startswith("blobs/")):
        data = bytearray(members[name])
        data[len(data) // 2] ^= 1
        with pytest.raises(CannotCheck, match=r"corrupt|cut short"):
            opened({**members, name: bytes(data)}, piped=piped)


@both_ways
def test_a_changed_source_file_in_a_docker_archive_is_refused(opened, piped):
    with pytest.raises(CannotCheck, match="layer 2 is corrupt: it does not match its digest"):
        opened(layer(docker_members(LAYERS)).replace(b"x = 1", b"y = 1"), piped=piped)


@both_ways
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda members: members.pop(next(iter(members))), "lacks the layer"),
        (lambda members: members.pop("manifest.json"), "no manifest"),
        (lambda members: members.update({"manifest.json": "[" * 100_000}), "manifest.json is not valid"),
        (lambda members: members.update({"manifest.json": '[{"Config": 1}]'}), "manifest.json is not valid"),
        (lambda members: members.update({"manifest.json": '[{"Config": "../../etc/passwd"}]'}), "it lacks"),
    ],
)
def test_a_damaged_manifest(opened, change, message, piped):
    members = docker_members(LAYERS)
    change(members)
    with pytest.raises(CannotCheck, match=message):
        opened(members, piped=piped)


def test_an_index_that_lists_itself(opened):
    with pytest.raises(CannotCheck, match="nest without end"):
        opened({"index.json": json.dumps({"manifests": [{"digest": "..:index.json"}]})})


@both_ways
@pytest.mark.parametrize(
    ("limit", "value", "members", "message"),
    [
        ("IMAGE_MEMBERS", 50, {f"f{n}": "" for n in range(60)}, "more than 50 members"),
        ("IMAGE_MEMBERS", 50, {"d/" * 60 + "f": ""}, "more than 50 members"),
        ("IMAGE_NAMES_BYTES", 5000, {f"{n:090}": "" for n in range(60)}, "names pass"),
        ("IMAGE_HEADER_BYTES", 5000, {"n" * 6000: ""}, "header is larger"),
        ("IMAGE_EXPANSION_ALLOWANCE", 0, {"zeros": bytes(4_000_000)}, "expands to more than 100 times"),
        ("IMAGE_KEPT_BYTES", 5000, {"big.py": "#" * 6000}, "code and metadata pass"),
        ("IMAGE_PATH_STEPS", 150, {"l": symlink("./" * 200), "l/f": ""}, "more than 150 steps"),
        ("IMAGE_LAYERS", 2, {}, "more than 2 layers"),
        ("IMAGE_BLOBS", 2, {}, "more than 2 blobs"),
    ],
)
def test_limits(opened, monkeypatch, limit, value, members, message, piped):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(CannotCheck, match=message):
        opened(oci_members([*LAYERS, layer(members)]), piped=piped)


def test_a_header_that_claims_a_terabyte(opened):
    header = tarfile.TarInfo("huge.py")
    header.size = 2**40
    with pytest.raises(CannotCheck, match="layer 1 is damaged: it is cut short"):
        opened(docker_members([header.tobuf(tarfile.GNU_FORMAT) + bytes(5000)]))


def test_mutated_layers_open_or_are_refused(opened):
    chance = random.Random(0)
    seed = layer({**python_at("/usr"), "long/" * 30 + "x.py": "1", "l": symlink("t" * 200)})
    outcomes = set()
    for _ in range(150):
        data = bytearray(seed)
        for _ in range(chance.randint(1, 3)):
            data[chance.randrange(len(seed.rstrip(b"\0")))] = chance.choice(b"\0 09/.x\x80\xff\n")
        try:
            outcomes.add(opened(oci_members([bytes(data)])).kind)
        except CannotCheck:
            outcomes.add("refused")
    assert outcomes == {"image", "refused"}


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_an_interruption_leaves_nothing(tmp_path, monkeypatch, compress):
    (tmp_path / "image.tar").write_bytes(compress(layer(oci_members(LAYERS))))
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    descriptors = len(os.listdir("/dev/fd"))

    def interrupt(*_):
        assert os.listdir(tmp_path / "tmp") == []  # so a kill leaves nothing either
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        open_environment(Request(target=str(tmp_path / "image.tar")), interrupt)
    assert len(os.listdir("/dev/fd")) <= descriptors
