"""Libraries that Python code opens by path or by name. The real loader judges each example."""

import textwrap

import pytest
from native.builder import SUFFIX, calling, defining, extension, library, needs_compiler, rescan, runpath, scan

pytestmark = needs_compiler

HEAD = "import ctypes, os, sys\nHERE = os.path.dirname(__file__)\n"
OPS = {
    "ops.py": "import ctypes\nclass Ops:\n    def load_library(self, path):\n        ctypes.CDLL(path)\nops = Ops()\n"
}


def package(init, **files):
    named = {f"app/{name.replace('_dot_', '.')}": content for name, content in files.items()}
    return {"app 1": {"app/__init__.py": HEAD + textwrap.dedent(init), **named}, "ops 1": OPS}


def needy():
    return library(needs=(library(soname="libabsent.so.3"),))


HELPER = """
import os
from ops import ops

def path_of(name):
    return os.path.join(os.path.dirname(__file__), f"lib{name}.so")

def find_library():
    candidates = [os.path.join(os.path.dirname(__file__), "libwork.so")]
    return candidates[0]

def load_lib(name):
    path = path_of(name)
    if not os.path.exists(path):
        return False
    ops.load_library(path)
"""


@pytest.mark.parametrize(
    "code",
    [
        'ctypes.CDLL(os.path.join(HERE, "libwork.so"))',
        'name = "libwork" + ".so"\nctypes.cdll.LoadLibrary(f"{HERE}/{name}")',
        'def register():\n    ctypes.CDLL(HERE + "/libwork.%s" % "so")\nregister()',
        'from .helper import load_lib\nload_lib("work")',
        'def register(): ctypes.CDLL(HERE + "/libwork.so")\nregister()',
        'def register():\n    (ctypes.CDLL  # why\n    )(HERE + "/li" "bwork.s" "o")\nregister()',
        'def name():\n    return "/\\x6cibwork\\x2eso"\nctypes.CDLL(HERE + name())',
        'from ctypes import CDLL as Open\nOpen(HERE + "/libwork.so")',
        'from .helper import load_lib\nload_lib \\\n ("work")',
        "from . import helper\nlib = ctypes.CDLL(helper.find_library())",
        'try:\n    ctypes.CDLL(HERE + "/libwork.so")\nexcept OSError as problem:\n    raise RuntimeError(problem)',
        'try:\n    ctypes.CDLL(HERE + "/libwork.so")\nexcept KeyError:\n    pass',
    ],
)
def test_an_unguarded_load_is_followed(tmp_path, code):
    outcome = scan(tmp_path, package(code, libwork_dot_so=needy(), helper_dot_py=HELPER))
    assert outcome.verdicts == [("error", "missing-library", "libabsent.so.3")]
    assert (outcome.findings[0].file, outcome.findings[0].when) == ("app/libwork.so", "startup")
    assert outcome.findings[0].chain[0].file == "app/__init__.py"
    assert "libabsent.so.3" in outcome.run()
    assert rescan(outcome.venv, sieve=False).findings == outcome.findings


@pytest.mark.parametrize("comment", ["", '# ctypes.CDLL("libwork.so", os.RTLD_LAZY), load_lib()'])
@pytest.mark.parametrize("sieve", [True, False])
def test_a_comment_brings_no_code_into_the_search(tmp_path, comment, sieve):
    files = {
        "inner_dot_py": f"from .helper import init\n{comment}\ninit()",
        "helper_dot_py": HEAD + 'def init():\n    ctypes.CDLL(HERE + "/libwork.so")',
        "unused_dot_py": comment,
        "libbase_dot_so": (base := library(calling("gone"), soname="libbase.so")),
        "libwork_dot_so": library(needs=(base,), flags=runpath("$ORIGIN")),
    }
    outcome = scan(tmp_path, package("from . import inner", **files), sieve=sieve)
    assert outcome.verdicts == [("warning", "missing-native-symbol", "gone")]
    assert outcome.findings[0].reason == "the load is in a function that may not be called"


@pytest.mark.parametrize(
    "code",
    [
        "",
        'try:\n    ctypes.CDLL(HERE + "/libwork.so")\nexcept OSError:\n    pass',
        'def _load():\n try: ctypes.CDLL(HERE + "/libwork.so")\n except Exception: pass\n_load()',
        'def load():\n    ctypes.CDLL(HERE + "/libwork.so")',
        'def _load():\n if os.environ.get("NO") != "1": return\n ctypes.CDLL(HERE + "/libwork.so")\n_load()',
        'if sys.platform == "win32":\n    ctypes.CDLL(HERE + "/libwork.so")',
        'if os.environ.get("USE_WORK"):\n    ctypes.CDLL(HERE + "/libwork.so")',
        'if __name__ == "__main__":\n    ctypes.CDLL("libabsent.so.3")',
    ],
)
def test_a_load_that_is_guarded_or_does_not_run_is_no_error(tmp_path, code):
    outcome = scan(tmp_path, package(code, libwork_dot_so=needy()))
    assert (outcome.report.errors, outcome.run()) == ((), "")


def test_a_bare_name_is_searched_like_a_need(tmp_path):
    outcome = scan(tmp_path, package('ctypes.CDLL("libm.so.6")\nctypes.CDLL("libabsent.so.3")'))
    assert outcome.verdicts == [("error", "missing-library", "libabsent.so.3")]
    assert (outcome.findings[0].file, outcome.findings[0].line) == ("app/__init__.py", 4)
    assert outcome.findings[0].raises in outcome.run()


@pytest.mark.parametrize(
    ("mode", "flags", "severity"),
    [("0", (), "error"), ("os.RTLD_LAZY", (), "warning"), ("os.RTLD_LAZY", ("-Wl,-z,now",), "error")],
)
def test_a_call_is_bound_lazily_only_when_both_sides_allow_it(tmp_path, mode, flags, severity):
    code = f'ctypes.CDLL(HERE + "/libwork.so", {mode})'
    outcome = scan(tmp_path, package(code, libwork_dot_so=library(calling("gone"), flags=flags)))
    assert outcome.verdicts == [(severity, "missing-native-symbol", "gone")]
    assert bool(outcome.run()) == (severity == "error")


@pytest.mark.parametrize("before", ["sys.setdlopenflags(os.RTLD_LAZY)", "from app.helpers import relax\nrelax()"])
def test_setdlopenflags_makes_an_import_lazy(tmp_path, before):
    distributions = package(f"{before}\nfrom app import _ext")
    distributions["app 1"]["app/helpers.py"] = "import os, sys\ndef relax():\n    sys.setdlopenflags(os.RTLD_LAZY)\n"
    distributions["app 1"][f"app/_ext{SUFFIX}"] = extension("_ext", calling("gone"))
    outcome = scan(tmp_path, distributions)
    assert (outcome.verdicts, outcome.run()) == ([("warning", "missing-native-symbol", "gone")], "")


IN_A_BRANCH = """import os as flags
if sys.platform != "win32":
    old = sys.getdlopenflags()
    sys.setdlopenflags(flags.RTLD_GLOBAL | flags.RTLD_LAZY)
"""


A_MANAGER = """import contextlib
@contextlib.contextmanager
def shared():
    old = sys.getdlopenflags()
    sys.setdlopenflags(old | os.RTLD_GLOBAL)
    yield
    sys.setdlopenflags(old)
"""
A_GUARD = """class Guard:
    def __enter__(self):
        self.old = sys.getdlopenflags()
        sys.setdlopenflags(self.old | os.RTLD_GLOBAL)
    def __exit__(self, *given):
        sys.setdlopenflags(self.old)
"""


@pytest.mark.parametrize(
    ("before", "is_global"),
    [
        (IN_A_BRANCH, True),
        (IN_A_BRANCH + "sys.setdlopenflags(old)\n", False),
        ("sys.setdlopenflags(os.RTLD_GLOBAL | os.RTLD_NOW); ", True),
        ("sys.setdlopenflags(os.RTLD_NOW); ", False),
        ("from os import RTLD_GLOBAL as SHARED\nsys.setdlopenflags(SHARED | os.RTLD_NOW)\n", True),
        ("from sys import setdlopenflags as use\nuse(os.RTLD_GLOBAL | os.RTLD_NOW)\n", True),
        ("import sys as _sys\nuse = _sys.setdlopenflags\nuse(os.RTLD_GLOBAL | os.RTLD_NOW)\n", True),
        ("use = sys.setdlopenflags\nuse(os.RTLD_NOW)\n", False),
        ("use: object = sys.setdlopenflags\nagain = use\nagain(os.RTLD_GLOBAL | os.RTLD_NOW)\n", True),
        ("get, use = sys.getdlopenflags, sys.setdlopenflags\nuse(os.RTLD_GLOBAL | os.RTLD_NOW)\n", True),
        ("use = getattr(sys, 'setdlopenflags')\nuse(os.RTLD_GLOBAL | os.RTLD_NOW)\n", True),
        ("def share():\n    sys.setdlopenflags(os.RTLD_GLOBAL | os.RTLD_NOW)\nshare()\n", True),
        ("use = sys.setdlopenflags\ndef share():\n    use(os.RTLD_GLOBAL | os.RTLD_NOW)\nshare()\n", True),
        ("def unused():\n    sys.setdlopenflags(os.RTLD_GLOBAL | os.RTLD_NOW)\n", False),
        ("sys.setdlopenflags(0x102)\nimport base.modes\nsys.setdlopenflags(os.RTLD_NOW)\n", False),
        ("def keep():\n    sys.setdlopenflags(os.RTLD_NOW)\nkeep()\n", False),
        ("sys.setdlopenflags(0x102)\nimport base.wrapper\nsys.setdlopenflags(os.RTLD_NOW)\n", True),
        ("sys.setdlopenflags(os.RTLD_NOW)\nimport base.wrapper\n", False),
        (A_MANAGER + "with shared(): ", True),
        (A_GUARD + "with Guard(): ", True),
        (A_GUARD, False),
        ("from base.helpers import shared\nwith shared(): ", True),
        ("from base.helpers import Guard as Sharing\nwith Sharing(): ", True),
        ("from base import helpers\nwith helpers.Guard(): ", True),
        ("from base.tools import shared\nwith shared(): import base.wrapper\n", True),
        ("from base.helpers import shared\n", False),
        ("sys.setdlopenflags(sys.getdlopenflags() | 0x100)\n", True),
        ("from base.modes import SHARED\nsys.setdlopenflags(SHARED)\n", True),
        ("from base.modes import SHARED\nsys.setdlopenflags(SHARED | os.RTLD_NOW)\n", True),
    ],
)
def test_the_flags_in_force_at_an_import(tmp_path, before, is_global):
    base = f"import os, sys\n{before}from base import _core; sys.setdlopenflags(os.RTLD_NOW)"
    distributions = {
        "app 1": {
            "app/__init__.py": "import base\nfrom app import _ext",
            f"app/_ext{SUFFIX}": extension("_ext", calling("shared")),
        },
        "base 1": {
            "base/__init__.py": base,
            "base/modes.py": "SHARED = 0x102",
            "base/helpers.py": f"import os, sys\n{A_MANAGER}{A_GUARD}",
            "base/tools.py": "from base.helpers import shared",
            "base/wrapper.py": "import base._core",
            f"base/_core{SUFFIX}": extension("_core", defining("shared")),
        },
    }
    outcome = scan(tmp_path, distributions)
    assert (not outcome.verdicts, not outcome.run()) == (is_global, is_global)


def test_a_global_load_binds_the_symbols_of_later_ones(tmp_path):
    distributions = {
        "app 1": {
            "app/__init__.py": "import base\nfrom app import _ext",
            f"app/_ext{SUFFIX}": extension("_ext", calling("shared")),
        },
        "base 1": {
            "base/__init__.py": HEAD + 'ctypes.CDLL(HERE + "/libbase.so", mode=ctypes.RTLD_GLOBAL)',
            "base/libbase.so": library(defining("shared")),
        },
    }
    outcome = scan(tmp_path / "1", distributions)
    assert (outcome.verdicts, outcome.run()) == ([], "")
    distributions["base 1"]["base/__init__.py"] = HEAD + 'ctypes.CDLL(HERE + "/libbase.so")'
    outcome = scan(tmp_path / "2", distributions)
    assert outcome.verdicts == [("error", "missing-native-symbol", "shared")]
    assert outcome.run()


@pytest.mark.parametrize("one_fits", [True, False])
def test_of_one_library_for_each_version_any_is_enough(tmp_path, one_fits):
    code = """
        for version in (5, 4):
            try:
                ctypes.CDLL(f"{HERE}/libcodec{version}.so")
                break
            except OSError:
                pass
        else:
            raise RuntimeError
    """
    fourth = library() if one_fits else library(calling("gone"))
    outcome = scan(tmp_path, package(code, libcodec5_dot_so=needy(), libcodec4_dot_so=fourth))
    assert (not outcome.findings, not outcome.run()) == (one_fits, one_fits)


def test_a_package_that_imports_its_namesake_extension(tmp_path):
    code = """
        import importlib

        def bootstrap():
            sys.path.insert(0, HERE)
            sys.modules.pop("app")
            importlib.import_module("app")

        bootstrap()
    """
    built = extension("app", needs=(library(soname="libabsent.so.3"),))
    outcome = scan(tmp_path, package(code, app_dot_abi3_dot_so=built))
    assert outcome.verdicts == [("error", "missing-library", "libabsent.so.3")]
    assert "libabsent.so.3" in outcome.run()


def test_a_lazy_load_in_a_bundled_package_spares_the_libraries_that_it_brings(tmp_path):
    base = library(calling("gone"), soname="libbase.so")
    code = 'sys.path.append(HERE + "/3rd-party")\nimport bundled\nctypes.CDLL(HERE + "/libwork.so")'
    distributions = package(code, libbase_dot_so=base, libwork_dot_so=library(needs=(base,), flags=runpath("$ORIGIN")))
    distributions["app 1"]["app/3rd-party/bundled.py"] = HEAD + 'ctypes.CDLL(HERE + "/../libbase.so", os.RTLD_LAZY)'
    outcome = scan(tmp_path, distributions)
    assert (outcome.verdicts, outcome.run()) == ([("warning", "missing-native-symbol", "gone")], "")


def test_a_library_that_an_imported_package_preloads_from_its_requirements(tmp_path):
    runtime = library(soname="libruntime.so.13")
    distributions = {
        "app 1": {
            "app/__init__.py": "import base\nfrom app import _ext",
            f"app/_ext{SUFFIX}": extension("_ext", needs=(runtime,)),
        },
        "base 1": {"base.py": HEAD + 'import glob\nctypes.CDLL(glob.glob(HERE + "/runtime/*")[0])'},
        "runtime 1": {"runtime/libruntime.so.13": runtime},
    }
    outcome = scan(tmp_path, distributions, requires={"base": ["runtime"]})
    assert (outcome.verdicts, outcome.run()) == ([], "")
