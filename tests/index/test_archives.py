"""Wheels and sdists: sound ones, damaged ones and hostile ones."""

import contextlib
import io
import random
import struct
import tarfile
import zipfile

import pytest
from support.package_index import sdist, wheel

from depcheck import limits
from depcheck.errors import CannotCheck
from depcheck.index.source_files import read_archive
from depcheck.index.source_project import pack_of_sources
from depcheck.trees import zip_directory
from depcheck.trees.wheel import entries_to_keep, pack_of_zip
from depcheck.trees.zip_directory import BadArchive

TAGS = [
    "py3-none-any",
    "cp38-abi3-manylinux_2_17_x86_64.manylinux2014_x86_64",
    "cp312-cp312-manylinux_2_34_x86_64",
    "cp312-cp312-manylinux_2_28_aarch64",
    "cp312-cp312-musllinux_1_1_x86_64",
    "cp312-cp312-macosx_11_0_arm64",
    "cp312-cp312-win_amd64",
    "cp313-cp313t-manylinux_2_28_x86_64",
    "cp36-cp36m-manylinux1_x86_64",
]


@pytest.mark.parametrize(
    ("python", "platform", "chosen"),
    [
        ("3.12", "linux", 2),
        ("3.12", "x86_64-manylinux_2_28", 1),
        ("3.12", "aarch64-unknown-linux-gnu", 3),
        ("3.12", "manylinux2014_aarch64", 0),
        ("3.12", "x86_64-unknown-linux-musl", 4),
        ("3.12", "macos", 5),
        ("3.12", "x86_64-pc-windows-msvc", 6),
        ("3.13", "linux", 1),
        ("3.13t", "linux", 7),
        ("3.6", "linux", 8),
    ],
)
def test_the_wheel_is_the_one_for_the_target(index, opened, read, python, platform, chosen):
    for tag in TAGS:
        index.add("lib 1.0", {"lib.py": tag}, tag=tag)
    environment = opened("lib", no_deps=True, python_version=python, python_platform=platform)
    assert read(environment, "lib.py").decode() == TAGS[chosen]


def test_data_folders_and_path_files_land_where_an_installer_puts_them(index, opened):
    files = {"lib-1.0.data/purelib/lib.py": "", "lib-1.0.data/scripts/run": "", "more.pth": "more\n", "more/m.py": ""}
    index.add("lib 1.0", files)
    environment = opened("lib", no_deps=True)
    site, lib = environment.site_folders[0], environment.installed["lib"]
    assert environment.owners(f"{site}/lib.py") == environment.owners(f"{environment.prefix}/bin/run") == (lib,)
    assert all(environment.tree.info(path) for path in lib.files)
    assert environment.search_path == (site, f"{site}/more")


def patched(data, offset, value):
    """With one field of the first member's directory entry replaced."""
    place = data.index(b"PK\x01\x02") + offset
    return data[:place] + struct.pack("<I", value) + data[place + 4 :]


GOOD = wheel("bad 1.0", {"bad.py": "x = 1\n" * 1000, "more.py": ""})[1]
DAMAGED = {
    "not a valid zip": GOOD[:-30],
    "unsafe path '../": wheel("bad 1.0", {"../out.py": ""})[1],
    "unsafe path '/": wheel("bad 1.0", {"/etc/out.py": ""})[1],
    "checksum": patched(GOOD, 16, 1),
    "overlap": patched(GOOD, 20, 5000),
    "larger than it claims": patched(GOOD, 24, 10),
    "is damaged at": b"XX" + GOOD[2:],
    "no METADATA": GOOD.replace(b"METADATA", b"METADATE"),
    "several .dist-info": wheel("bad 1.0", {"other-1.dist-info/METADATA": ""})[1],
    "holds other 1.0": wheel("other 1.0", {"bad.py": ""})[1],
    "holds bad 2.0": wheel("bad 2.0", {"bad.py": ""})[1],
}


@pytest.mark.parametrize("reason", DAMAGED)
def test_a_bad_wheel_is_unchecked_and_the_rest_goes_on(index, opened, reason):
    index.add("lib 1.0", {"lib.py": ""})
    index.put("bad", "bad-1.0-py3-none-any.whl", DAMAGED[reason])
    environment = opened("lib\nbad", no_deps=True)
    assert reason in environment.installed["bad"].unreadable
    assert [one.subject for one in environment.unchecked] == ["bad 1.0"]


def test_a_download_that_fails_its_hash_stops_the_scan(index, opened):
    index.put("bad", "bad-1.0-py3-none-any.whl", GOOD, sha256="0" * 64)
    with pytest.raises(CannotCheck, match="does not have the hash"):
        opened("bad", no_deps=True)


def test_limits_on_a_wheel(index, opened, read, monkeypatch):
    index.add("lib 1.0", {"lib.py": "", "huge.py": bytes(5000)})
    index.add("many 1.0", {f"many/{number}.py": "" for number in range(100)})
    index.add("large 1.0", {f"large/{number}.py": bytes(3000) for number in range(5)})
    monkeypatch.setattr(limits, "SOURCE_FILE_BYTES", 4000)
    monkeypatch.setattr(limits, "WHEEL_DIRECTORY_BYTES", 4000)
    monkeypatch.setattr(limits, "WHEEL_SOURCES_BYTES", 10_000)
    environment = opened("lib\nmany\nlarge", no_deps=True)
    assert "more members" in environment.installed["many"].unreadable
    assert "of sources" in environment.installed["large"].unreadable
    with pytest.raises(OSError, match="larger than the limit"):
        read(environment, "huge.py")


def mutations(data, count):
    chance = random.Random(1)
    for _ in range(count):
        changed = bytearray(data)
        for _ in range(chance.randint(1, 4)):
            changed[chance.randrange(len(data))] = chance.choice([0, 255, chance.randrange(256)])
        yield bytes(changed)


def test_a_mutated_wheel_is_refused_or_gives_its_true_content():
    refused = 0
    for data in mutations(GOOD, 1500):
        try:
            directory = zip_directory.read_directory(lambda start, end, data=data: data[start:end], len(data))
            chunks = {
                entry.path: b"".join(zip_directory.packed_chunks(lambda start, end, data=data: data[start:end], entry))
                for entry in entries_to_keep(directory)
            }
            assert b"Name: bad" in pack_of_zip(directory, chunks).metadata()
        except BadArchive:
            refused += 1
    assert 100 < refused < 1500


def test_a_mutated_sdist_is_refused_or_read():
    buffer = io.BytesIO(sdist("lib 1.0", EGG)[1])
    with tarfile.open(fileobj=buffer) as archive:
        archive.fileobj.seek(0)
        plain = archive.fileobj.read()
    read = 0
    for data in [*mutations(plain, 300), *mutations(buffer.getvalue(), 300)]:
        with contextlib.suppress(BadArchive):
            read += bool(pack_of_sources(read_archive(io.BytesIO(data), None)).metadata())
    assert 0 < read < 600


EGG = {
    "PKG-INFO": "Metadata-Version: 1.1\nName: lib\nVersion: 1.0\n",
    "setup.py": "import pathlib\npathlib.Path(MARK).touch()\nsetup(**read_options())",
    "lib.egg-info/PKG-INFO": "",
    "lib.egg-info/top_level.txt": "lib\n",
    "lib.egg-info/requires.txt": "needed\n\n[more]\nabsent\n",
    "lib/__init__.py": "x = 1",
    "tests/__init__.py": "",
}
STATIC = {"PKG-INFO": "Metadata-Version: 2.2\nName: lib\nVersion: 1.0\nRequires-Dist: needed\n"}


@pytest.mark.parametrize(
    "files",
    [
        EGG,
        {**STATIC, "pyproject.toml": "", "src/lib/__init__.py": "x = 1"},
        {"setup.py": "setup(name='lib', version='1.0', install_requires=['needed'])", "lib/__init__.py": "x = 1"},
    ],
    ids=["egg-info", "static", "literals"],
)
def test_a_plain_sdist_is_read_without_a_build(index, opened, read, files):
    index.add("needed 1.0", {"needed.py": ""})
    index.put("lib", *sdist("lib 1.0", files))
    environment = opened("lib")
    assert (read(environment, "lib/__init__.py"), environment.unchecked) == (b"x = 1", ())
    assert "needed" in environment.installed
    assert "tests" not in environment.tree.entries(environment.site_folders[0])


def test_an_sdist_that_is_labelled_as_encoded_is_taken_as_it_is(index, opened, read):
    data = index.files[index.put("lib", *sdist("lib 1.0", EGG))].data
    index.interfere = lambda handler: (
        "/files/" in handler.path and handler.reply(200, data, {"Content-Encoding": "gzip"})
    )
    assert read(opened("lib", no_deps=True), "lib/__init__.py") == b"x = 1"


def test_a_zip_sdist(index, opened, read):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, text in EGG.items():
            archive.writestr(f"lib-1.0/{path}", text)
    index.put("lib", "lib-1.0.zip", buffer.getvalue())
    assert read(opened("lib", no_deps=True), "lib/__init__.py") == b"x = 1"


@pytest.mark.parametrize(
    ("more", "reason"),
    [
        ({"lib/fast.pyx": ""}, "compiles"),
        ({"setup.py": "setup(ext_modules=extensions())"}, "compiles"),
        ({"lib.egg-info/top_level.txt": "lib\n_lib\n"}, "which modules"),
        ({"../../out.py": ""}, "unsafe path"),
    ],
)
def test_an_sdist_that_cannot_be_read_soundly_is_unchecked(index, opened, more, reason):
    index.add("needed 1.0", {"needed.py": ""})
    index.put("lib", *sdist("lib 1.0", {**EGG, **more}))
    assert reason in opened("lib\nneeded", no_deps=True).installed["lib"].unreadable


def test_build_code_runs_only_with_allow_build(index, opened, read, tmp_path):
    name, data = wheel("lib 1.0", {"lib.py": "generated = 1"})
    backend = f"""
        import pathlib
        pathlib.Path({str(tmp_path / "ran")!r}).touch()
        def build_wheel(folder, *arguments, **options):
            pathlib.Path(folder, {name!r}).write_bytes({data!r})
            return {name!r}
    """
    system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    index.put("lib", *sdist("lib 1.0", {**STATIC, "pyproject.toml": system, "backend.py": backend}))
    index.add("needed 1.0", {"needed.py": ""})
    assert "--allow-build" in opened("lib").installed["lib"].unreadable
    assert not (tmp_path / "ran").exists()
    built = opened("lib", allow_build=True)
    assert read(built, "lib.py") == b"generated = 1"
    assert "Ran the build code of lib" in built.notices[-1]
