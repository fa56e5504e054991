"""The target's own library folders, in images, where nothing of this machine may show through."""

import platform
import struct

import pytest
from native.builder import calling, defining, extension, library, needs_compiler, rescan, rpath
from support.images import docker_archive, installed, layer, python_at, symlink

pytestmark = needs_compiler

MACHINE = platform.machine()
BARE = ("-nostdlib",)


def libc():
    return library(soname="libc.so.6", flags=BARE)


def core(*functions):
    return library(defining(*functions), soname="libcore.so.1", flags=BARE)


def verdicts(tmp_path, members, *, interpreter_flags=(), libc_name="gnu", variables=(), **options):
    built = extension("app", calling("core_a", "core_b"), needs=(core("core_a", "core_b"),), flags=BARE)
    image = {
        **python_at("/usr", triplet=f"{MACHINE}-linux-{libc_name}"),
        "usr/bin/python3.12": library(defining("PyModule_Create2"), needs=(libc(),), flags=BARE + interpreter_flags),
        f"lib/ld-musl-{MACHINE}.so.1" if libc_name == "musl" else "lib64/libc.so.6": libc(),
        **installed("usr/lib/python3.12/site-packages", "app 1", {"app.abi3.so": built}),
        **members,
    }
    architecture = {"x86_64": "amd64", "aarch64": "arm64"}.get(MACHINE, MACHINE)
    archive = docker_archive(tmp_path / "image.tar", [layer(image)], architecture=architecture, Env=list(variables))
    return [verdict[::2] for verdict in rescan(archive, **options).verdicts]


def loader_cache(name, path):
    strings = f"{name}\0{path}\0".encode()
    entry = struct.pack("<iIIIQ", 0x303, 72, 73 + len(name), 0, 0)
    return b"glibc-ld.so.cache1.1" + struct.pack("<IIB19x", 1, len(strings), 2) + entry + strings


# The image's libcore lacks core_b, so this verdict shows that it was found and its tables were kept.
FOUND = [("error", "core_b")]
CONFIGURED = {"etc/ld.so.conf": "include ld.so.conf.d/*.conf\n", "etc/ld.so.conf.d/a.conf": "# ours\n/srv/libs/\n"}


@pytest.mark.parametrize(
    ("folder", "members", "options", "expected"),
    [
        (f"usr/lib/{MACHINE}-linux-gnu", {}, {}, FOUND),
        ("usr/lib64", {}, {}, FOUND),
        ("srv/libs", {}, {}, [("error", "libcore.so.1")]),
        ("srv/libs", {"usr/lib/libcore.so.1": symlink("/srv/libs/libcore.so.1")}, {}, FOUND),
        ("srv/libs", {"etc/ld.so.cache": loader_cache("libcore.so.1", "/srv/libs/libcore.so.1")}, {}, FOUND),
        ("srv/libs", CONFIGURED, {}, FOUND),
        ("srv/libs", {}, {"variables": ["LD_LIBRARY_PATH=/none:/srv/libs"]}, FOUND),
        ("srv/libs", {}, {"launch": "LD_LIBRARY_PATH=/srv/libs python -m app"}, FOUND),
        ("srv/libs", {}, {"interpreter_flags": rpath("$ORIGIN/../../srv/libs")}, FOUND),
        ("srv/libs", {"etc/ld.so.preload": "/srv/libs/libcore.so.1\n"}, {}, FOUND),
        ("usr/local/lib", {}, {"libc_name": "musl"}, FOUND),
        ("srv/libs", {f"etc/ld-musl-{MACHINE}.path": "/lib:/srv/libs\n"}, {"libc_name": "musl"}, FOUND),
    ],
)
def test_where_the_loader_looks(tmp_path, folder, members, options, expected):
    assert verdicts(tmp_path, {f"{folder}/libcore.so.1": core("core_a"), **members}, **options) == expected


@pytest.mark.parametrize(
    ("folder", "members"),
    [
        ("usr/local/Ascend/ascend-toolkit/latest/lib64", {}),
        ("srv/libs", {**CONFIGURED, "etc/ld.so.cache": loader_cache("libother.so", "/lib/libother.so")}),
    ],
    ids=["a toolkit", "ldconfig has not run"],
)
def test_a_library_that_start_up_may_put_in_reach_is_a_warning(tmp_path, folder, members):
    members = {f"{folder}/libcore.so.1": core("core_a", "core_b"), **members}
    assert verdicts(tmp_path, members) == [("warning", "libcore.so.1")]


def test_a_system_whose_interpreter_we_cannot_link_gives_no_error(tmp_path):
    assert verdicts(tmp_path, {"lib64/libc.so.6": symlink("/elsewhere")}) == [("warning", "libcore.so.1")]
