import itertools
import os

from support.miniature import write_files

from depcheck.trees.local import LocalTree


def test_paths_resolve_as_the_system_resolves_them(tmp_path):
    write_files(tmp_path, {"real/file": "", "real/deep/file": ""})
    links = {"folder": "real/deep", "real/link": "../folder/file", "broken": "nowhere", "top": "/"}
    for name, target in links.items():
        (tmp_path / name).symlink_to(target)
    parts = ["real", "folder", "file", "link", "broken", "top", "absent", "..", ".", ""]
    tree = LocalTree()
    for path in ("/".join([str(tmp_path), *steps]) for steps in itertools.product(parts, repeat=3)):
        assert tree.resolve(path) == os.path.realpath(path), path
