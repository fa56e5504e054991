"""Applying layers, as the OCI image specification describes it."""

import subprocess
import tarfile

import pytest
from support.images import FIFO, FOLDER, docker_members, hardlink, layer, python_at, symlink

BASE = layer(python_at("/usr"))

CASES = {
    "a later file replaces an earlier": ([{"a/x.py": "1"}, {"a/x.py": "2"}], {"x.py": "2"}),
    "a folder over a folder merges": ([{"a/x.py": "1"}, {"a": FOLDER, "a/y.py": "2"}], {"x.py": "1", "y.py": "2"}),
    "a file over a folder": ([{"a/b/x.py": "1"}, {"a/b": "2"}], {"b": "2"}),
    "a folder over a file": ([{"a/b": "1"}, {"a/b": FOLDER, "a/b/x.py": "2"}], {"b/x.py": "2"}),
    "a folder over a link": ([{"z/x.py": "1", "a": symlink("z")}, {"a": FOLDER, "a/y.py": "2"}], {"y.py": "2"}),
    "a whiteout hides a file": ([{"a/x.py": "1", "a/y.py": "2"}, {"a/.wh.x.py": ""}], {"y.py": "2"}),
    "a whiteout hides a folder": ([{"a/b/c/x.py": "1"}, {"a/.wh.b": ""}], {}),
    "a hidden folder comes back empty": ([{"a/b/x.py": "1"}, {"a/.wh.b": ""}, {"a/b/y.py": "2"}], {"b/y.py": "2"}),
    "a whiteout spares its own layer": ([{"a/x.py": "1"}, {"a/x.py": "2", "a/.wh.x.py": ""}], {"x.py": "2"}),
    "a late whiteout of a folder": ([{"a/b/x.py": "1"}, {"a/b/y.py": "2", "a/.wh.b": ""}], {"b/y.py": "2"}),
    "a whiteout takes the link and not its target": (
        [{"a/b/x.py": "1", "a/c": symlink("b")}, {"a/.wh.c": ""}],
        {"b/x.py": "1"},
    ),
    "opaque first": ([{"a/b/x.py": "1"}, {"a/.wh..wh..opq": "", "a/b/y.py": "2"}], {"b/y.py": "2"}),
    "opaque last": ([{"a/b/x.py": "1"}, {"a/b": FOLDER, "a/b/y.py": "2", "a/.wh..wh..opq": ""}], {"b/y.py": "2"}),
    "opaque in two layers": (
        [{"a/x.py": "1"}, {"a/.wh..wh..opq": "", "a/y.py": "2"}, {"a/.wh..wh..opq": "", "a/z.py": "3"}],
        {"z.py": "3"},
    ),
    "a hard link": ([{"a/x.py": "1", "a/y.py": hardlink("a/x.py")}], {"x.py": "1", "y.py": "1"}),
    "a hard link outlives its target": (
        [{"./z/x.py": "1", "./a/y.py": hardlink("./z/x.py")}, {"z/x.py": "2"}, {".wh.z": ""}],
        {"y.py": "1"},
    ),
    "a hard link to a lower layer": ([{"z/x.py": "1"}, {"a/y.py": hardlink("z/x.py")}], {"y.py": "1"}),
    "an absolute link": ([{"z/x.py": "1", "a/y.py": symlink("/z/x.py")}], {"y.py": "1"}),
    "a link cannot climb out": ([{"x.py": "1", "a/y.py": symlink("../../../x.py")}], {"y.py": "1"}),
    "a link to the host leads nowhere": ([{"a/y.py": symlink(__file__)}], {}),
    "a write through a link": ([{"a": FOLDER, "z": symlink("/a")}, {"z/x.py": "1"}], {"x.py": "1"}),
    "loops and FIFOs do not exist": ([{"a/p.py": "1"}, {"a/x": symlink("y"), "a/y": symlink("x"), "a/p.py": FIFO}], {}),
    "an absolute name is inside": ([{"/a/x.py": "1"}], {"x.py": "1"}),
    "a name that is not UTF-8": ([{"a/\udcff.py": "1"}], {"\udcff.py": "1"}),
    "an empty layer": ([{"a/x.py": "1"}, {}], {"x.py": "1"}),
    "one layer twice": ([{"a/x.py": "1"}, {"a/x.py": "2"}, {"a/x.py": "1"}], {"x.py": "1"}),
}


def files_below(tree, folder):
    return {path.removeprefix(folder + "/"): tree.read(path).decode() for path in tree.walk(folder)}


@pytest.mark.parametrize(("layers", "expected"), CASES.values(), ids=CASES)
def test_applying(opened, layers, expected):
    environment = opened(docker_members([BASE, *map(layer, layers)]))
    assert files_below(environment.tree, "/a") == expected
    assert environment.unchecked == ()


@pytest.mark.parametrize("tar_format", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT, tarfile.USTAR_FORMAT])
def test_long_names(opened, tar_format):
    name = "d" * 90 + "/" + "e" * 90 + ".py"
    members = {f"a/{name}": "1"} | ({} if tar_format == tarfile.USTAR_FORMAT else {"a/l.py": symlink(name)})
    tree = opened(docker_members([BASE, layer(members, tar_format)])).tree
    assert files_below(tree, "/a") == {path[2:]: "1" for path in members}


def test_a_layer_with_no_end_mark_or_padding(opened):
    assert opened(docker_members([BASE, layer({"a/x.py": "1"})[:513]])).tree.read("/a/x.py") == b"1"


@pytest.mark.parametrize("tar_format", ["gnu", "pax"])
def test_a_sparse_file_is_listed_and_stepped_over(opened, tmp_path, tar_format):
    with (tmp_path / "holes").open("wb") as file:
        for block in range(40):
            file.seek(block * 65536)
            file.write(b"x")
    (tmp_path / "x.py").write_text("1")
    command = ["tar", "-cS", f"--format={tar_format}", "-f", "-", "-C", tmp_path, "holes", "x.py"]
    tree = opened(docker_members([BASE, subprocess.check_output(command)])).tree
    assert (tree.info("/holes").size, tree.read("/x.py")) == (39 * 65536 + 1, b"1")


def test_members_that_no_runtime_would_unpack_are_unchecked(opened, tmp_path):
    hostile = {
        f"{'../' * 20}{tmp_path}/escaped.py": "",
        "a/stolen.py": hardlink(__file__),
        "loop": symlink("loop"),
        "loop/x.py": "",
        "d/" * 300 + "x.py": "",
    }
    environment = opened(docker_members([BASE, layer({**hostile, "a/x.py": "1"})]))
    assert {one.subject for one in environment.unchecked} == hostile.keys() - {"loop"}
    assert files_below(environment.tree, "/a") == {"x.py": "1"}
    assert not (tmp_path / "escaped.py").exists()


def test_a_write_through_a_link_to_the_host_stays_in_the_image(opened, tmp_path):
    tree = opened(docker_members([BASE, layer({"out": symlink(str(tmp_path)), "out/x.py": "1"})])).tree
    assert tree.read(f"{tmp_path}/x.py") == b"1"
    assert not (tmp_path / "x.py").exists()
