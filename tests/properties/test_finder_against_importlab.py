"""The module finder agrees with importlab's resolver, which was written apart from it, on pure-source trees."""

import itertools
import random
from pathlib import Path

import libcst
import pytest
from importlab import fs, parsepy, resolve
from support.miniature import make_environment, site_packages, write_files

from depcheck import pipeline
from depcheck.modules.finder import Finder
from depcheck.request import Request

PARTS = ("one", "two", "three")


def random_tree(dice, folder, depth):
    """Each name is a module, a package, both, or absent. importlab knows no namespace packages."""
    for part in PARTS:
        if dice.random() < 0.5:
            yield f"{folder}{part}.py"
        if depth and dice.random() < 0.6:
            yield f"{folder}{part}/__init__.py"
            yield from random_tree(dice, f"{folder}{part}/", depth - 1)


def by_importlab(folders, name):
    resolver = resolve.Resolver(
        [fs.OSFileSystem(str(folder)) for folder in folders], resolve.Direct("/main.py", "main")
    )
    try:
        return resolver.resolve_import(parsepy.ImportStatement(name)).path
    except resolve.ImportException:
        return None


def by_depcheck(venv, names):
    finder = Finder(pipeline.open_target(Request(target=str(venv))))
    return {name: module.path if (module := finder.find(name)) else None for name in names}


@pytest.mark.parametrize("seed", range(15))
def test_random_trees(seed, tmp_path):
    files = dict.fromkeys(random_tree(random.Random(seed), "top/", 3), "")
    venv = make_environment(tmp_path, {"top 1.0": {"top/__init__.py": "", **files}})
    names = [".".join(("top", *parts)) for depth in range(5) for parts in itertools.product(PARTS, repeat=depth)]
    assert by_depcheck(venv, names) == {name: by_importlab([site_packages(venv)], name) for name in names}


def test_search_order(tmp_path):
    venv = make_environment(tmp_path, {"near 1.0": {"both.py": "", "near.py": "", "far.pth": f"{tmp_path}/far\n"}})
    write_files(tmp_path / "far", {"both/__init__.py": "", "far/__init__.py": "", "far/inner.py": ""})
    names, folders = ("both", "near", "far", "far.inner", "absent"), (site_packages(venv), tmp_path / "far")
    assert by_depcheck(venv, names) == {name: by_importlab(folders, name) for name in names}


def test_a_real_package(tmp_path):
    package = Path(libcst.__file__).parent
    files = [file.relative_to(package.parent) for file in package.rglob("*.py")]
    venv = make_environment(tmp_path, {"libcst 1.0": dict.fromkeys(map(str, files), "")})
    names = [".".join(file.with_suffix("").parts).removesuffix(".__init__") for file in files]
    assert len(names) > 100
    assert by_depcheck(venv, names) == {name: by_importlab([site_packages(venv)], name) for name in names}
