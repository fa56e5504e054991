import pytest
from native.builder import SUFFIX, calling, extension, library, needs_compiler, runpath, scan

pytestmark = needs_compiler

IMPORTS = {"app/__init__.py": "from app import _ext"}


@pytest.mark.parametrize(
    ("suffix", "said"),
    [(".cpython-36m-x86_64-linux-gnu.so", "Python 3.6"), (SUFFIX.rsplit("-", 3)[0] + "-s390x-linux-gnu.so", "s390x")],
)
def test_a_module_under_another_tag_is_one_error(tmp_path, suffix, said):
    outcome = scan(tmp_path, {"app 1": {**IMPORTS, f"app/_ext{suffix}": extension("_ext")}})
    (finding,) = outcome.report.findings
    assert (finding.severity, finding.rule, finding.provider.name) == ("error", "native-abi", "python")
    assert said in finding.message
    assert outcome.run()


def test_a_fallback_for_a_module_under_another_tag_leaves_a_note(tmp_path):
    init = "try:\n    from app import _ext\nexcept ImportError:\n    _ext = None\n"
    outcome = scan(tmp_path, {"app 1": {"app/__init__.py": init, "app/_ext.cpython-36m-x86_64-linux-gnu.so": b""}})
    assert (outcome.verdicts, outcome.run()) == ([("note", "native-abi", None)], "")


@pytest.mark.parametrize(
    ("changed", "said"),
    [(lambda data: data[:18] + b"\x16\0" + data[20:], "s390x"), (lambda data: b"\xcf\xfa\xed\xfe" + data, "macOS")],
)
def test_an_untagged_module_for_another_machine(tmp_path, changed, said):
    outcome = scan(tmp_path, {"app 1": {**IMPORTS, "app/_ext.abi3.so": changed(extension("_ext"))}})
    assert outcome.verdicts == [("error", "native-abi", None)]
    assert said in outcome.findings[0].message
    assert outcome.run()


NUMPY_1 = ["numpy.core._multiarray_umath", "_ARRAY_API not found", "numpy.core.multiarray failed to import"]


@pytest.mark.parametrize(
    ("strings", "numpy", "expected"),
    [
        (NUMPY_1, "2.0.0", ["error"]),
        (NUMPY_1, "1.26.4", []),
        ([*NUMPY_1, "numpy._core._multiarray_umath"], "2.0.0", []),
        (["numpy.core.multiarray", "_ARRAY_API"], "2.0.0", ["warning"]),
        (["numpy.core.multiarray", "_ARRAY_API", "numpy._core"], "2.0.0", []),
        ([], "2.0.0", []),
    ],
)
def test_numpy_1_headers_beside_numpy_2(tmp_path, strings, numpy, expected):
    code = "char *strings[] = {" + "".join(f'"{string}", ' for string in strings) + "0};"
    distributions = {
        "app 1": {**IMPORTS, f"app/_ext{SUFFIX}": extension("_ext", code)},
        f"numpy {numpy}": {"numpy.py": ""},
    }
    findings = scan(tmp_path, distributions).findings
    assert [finding.severity for finding in findings] == expected
    assert all((finding.importer.name, finding.provider.name) == ("app", "numpy") for finding in findings)


@pytest.mark.parametrize(
    ("label", "torch", "expected"),
    [
        ("cu12torch2.7cxx11abiFALSE", "2.7.1+cu126", []),
        ("cu12torch2.7cxx11abiFALSE", "2.8.0", ["warning"]),
        ("cu12torch2.1", "2.10.0", ["warning"]),
        ("pt210cu128", "2.10.0", []),
        ("pt21cu118", "2.2.0", ["warning"]),
        ("pt113cu117", "1.13.1", []),
        ("cu126", "2.8.0", []),
    ],
)
def test_a_wheel_labelled_for_a_torch(tmp_path, label, torch, expected):
    outcome = scan(tmp_path, {f"app 1+{label}": {"app.py": ""}, f"torch {torch}": {"torch.py": ""}})
    assert [finding.severity for finding in outcome.findings] == expected


def test_a_wrong_label_is_an_error_once_a_binary_fails_to_link(tmp_path):
    files = {**IMPORTS, f"app/_ext{SUFFIX}": extension("_ext", calling("gone"))}
    outcome = scan(tmp_path, {"app 1+torch2.7": files, "torch 2.8.0": {"torch.py": ""}})
    assert outcome.verdicts == [("error", "missing-native-symbol", "gone"), ("error", "native-abi", "app")]


def test_numpy_1_headers_in_a_library_of_the_module(tmp_path):
    code = calling("PyCapsule_GetPointer") + "".join(f'char *s{n} = "{text}";' for n, text in enumerate(NUMPY_1))
    glue = library(code, soname="libglue.so")
    built = extension("_ext", needs=(glue,), flags=runpath("$ORIGIN"))
    files = {**IMPORTS, f"app/_ext{SUFFIX}": built, "app/libglue.so": glue}
    (finding,) = scan(tmp_path, {"app 1": files, "numpy 2.0.0": {"numpy.py": ""}}).findings
    assert (finding.severity, finding.file) == ("error", "app/libglue.so")
