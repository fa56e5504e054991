import os

import pytest
from support.miniature import write_files

from depcheck.trees.rooted import RootedTree


@pytest.fixture
def tree(tmp_path):
    write_files(tmp_path, {"secret": "host", "root/secret": "guest", "root/usr/lib/a": "a"})
    links = {
        "absolute": "/secret",
        "climbing": "../../../secret",
        "host": str(tmp_path / "secret"),
        "lib": "/usr/lib",
        "loop": "loop",
    }
    for name, target in links.items():
        (tmp_path / "root" / name).symlink_to(target)
    os.mkfifo(tmp_path / "root/fifo")
    return RootedTree(str(tmp_path / "root"))


@pytest.mark.parametrize("path", ["/absolute", "/climbing", "/../secret", "/lib/../../secret"])
def test_links_stay_inside(tree, path):
    assert tree.read(path) == b"guest"
    assert tree.resolve(path) == "/secret"


@pytest.mark.parametrize("path", ["/host", "/loop", "/fifo", "/secret/below", "/nul\0"])
def test_what_does_not_exist(tree, path):
    assert (tree.info(path), tree.kind(path), tree.entries(path)) == (None, None, {})
    with pytest.raises(OSError):
        tree.open(path)


def test_a_listing_follows_links(tree):
    assert list(tree.walk("/")) == ["/absolute", "/climbing", "/secret", "/lib/a", "/usr/lib/a"]
