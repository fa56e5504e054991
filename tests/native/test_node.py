"""`--gpu` and `--driver`. nvcc judges the reader where it is installed; other examples write the headers themselves."""

import io
import platform
import shutil
import struct
import subprocess
from dataclasses import replace

import pytest
from native.builder import SUFFIX, defining, extension, library, needs_compiler, rescan, runpath, scan
from support.command import depcheck
from support.engines import VLLM, make_engines, with_packages
from support.images import docker_archive, installed, layer, python_at
from support.miniature import make_environment, write_files

from depcheck import pipeline
from depcheck.errors import CannotCheck
from depcheck.facts.device_code import device_code
from depcheck.facts.elf_reader import MalformedBinary, Reader
from depcheck.request import Request
from depcheck.settings.node import known_gpus, parse_node

pytestmark = needs_compiler

NO_CODE, OLD_DRIVER = "missing-gpu-code", "old-driver"
GUARDED = "try:\n    from app import _extra\nexcept ImportError:\n    pass\n"


def container(targets, size=4000):
    """Of "80 90a 80:8.7": cubins for sm_80 and sm_90a, and PTX 8.7 for sm_80."""
    body = b""
    for target in targets.split():
        name, _, ptx = target.partition(":")
        major, minor = map(int, (ptx or "1.7").split("."))
        flags = {"a": 1 << 20, "f": 1 << 21}.get(name[-1], 0)
        fields = (1 if ptx else 2, 64, 8, minor, major, int(name.rstrip("af")), flags, size)
        body += struct.pack("<H2xIQ8xHHI8xQ8xQ8x", *fields)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


def section(*containers):
    data = b"".join(each if isinstance(each, bytes) else container(each) for each in containers)
    return f'__attribute__((section(".nv_fatbin"))) const unsigned char code[] = {{{",".join(map(str, data))}}};'


def app(*containers, extra=(), init="", cuda=None):
    runtime = {f"app/libcudart.so.{cuda}": library(soname=f"libcudart.so.{cuda}")} if cuda else {}
    built = extension("_ext", section(*containers), needs=tuple(runtime.values()), flags=runpath("$ORIGIN"))
    files = {"app/__init__.py": f"from app import _ext\n{init}", f"app/_ext{SUFFIX}": built, **runtime}
    return {"app 1": files | ({f"app/_extra{SUFFIX}": extension("_extra", section(*extra))} if extra else {})}


def levels(outcome):
    return [(severity, rule) for severity, rule, _ in outcome.verdicts]


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_what_nvcc_builds_is_read(tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void k(int *p) { *p = 1; }")
    targets = ["-gencode=arch=compute_80,code=[sm_86,compute_80]", "-gencode=arch=compute_90a,code=sm_90a"]
    subprocess.run(["nvcc", "-c", "-Xcompiler=-fPIC", *targets, "k.cu"], cwd=tmp_path, check=True)
    subprocess.run(["nvcc", "-shared", "k.o", "-o", "k.so"], cwd=tmp_path, check=True)
    built = (tmp_path / "k.so").read_bytes()
    [kernels] = [each for each in device_code(Reader(io.BytesIO(built))) if each.has_kernels]
    assert [(str(one), one.is_ptx) for one in kernels.images] == [("sm_80", True), ("sm_86", False), ("sm_90a", False)]

    init = "import ctypes, os\nctypes.CDLL(os.path.dirname(__file__) + '/libwork.so')"
    outcome = scan(tmp_path, {"app 1": {"app/__init__.py": init, "app/libwork.so": built}}, gpu="T4")
    assert levels(outcome) == [("error", NO_CODE)]  # though the link step adds an empty part for an old GPU
    assert levels(rescan(outcome.venv, gpu="H100", driver="470")) == [("error", OLD_DRIVER)]  # its static runtime


@pytest.mark.parametrize(
    ("targets", "runs_on", "fails_on"),
    [
        ("80", "80 86 89", "75 90"),
        ("86", "86 89", "80 90"),
        ("90a", "90", "89 100"),
        ("100a", "100", "103"),
        ("100f", "100 103", "90 120"),
        ("80:8.0", "80 90 120", "75"),
        ("90a:8.0", "90", "100"),
        ("100f:8.8", "103", "120"),
    ],
)
def test_where_code_runs(tmp_path, targets, runs_on, fails_on):
    venv = make_environment(tmp_path, app(targets))
    for number in f"{runs_on} {fails_on}".split():
        expected = [("error", NO_CODE, f"sm_{number}")] * (number in fails_on.split())
        assert rescan(venv, gpu=f"sm_{number}").verdicts == expected


@pytest.mark.parametrize(
    ("distributions", "expected"),
    [
        (lambda: app("80", "90"), []),
        (lambda: app("75 75:7.0", "75"), []),
        (lambda: app("75 75:7.0", "75", "75"), ["warning"]),
        (lambda: app("90", container("80", size=1400)), ["error"]),
        (lambda: app(container("75", size=1400)), []),
        (lambda: app("80", extra=["90"], init=GUARDED), ["warning"]),
        (lambda: app("80", extra=["90"], init="def later():\n    from app import _extra"), ["warning"]),
        (lambda: app("80", extra=["90a"], init=GUARDED), ["note"]),
        (lambda: app("80", extra=["90a"], init="from app import _extra"), ["note"]),
        (lambda: app("80", "80", extra=["90"], init="from app import _extra"), ["warning"]),
        (lambda: app("90", "90", extra=["80"], init="from app import _extra"), ["error"]),
        (lambda: app("90", "90", extra=["90"], init="from app import _extra"), ["error"]),
    ],
)
def test_the_level_on_an_a100(tmp_path, distributions, expected):
    assert levels(scan(tmp_path, distributions(), gpu="A100")) == [(level, NO_CODE) for level in expected]


@pytest.mark.parametrize(("code", "level"), [("import app", "error"), ("def later():\n    import app", "warning")])
def test_a_dependency_counts_as_its_root_uses_it(tmp_path, code, level):
    outcome = scan(tmp_path, {"top 1": {"top.py": code}, **app("90")}, requires={"top": ["app"]}, gpu="A100")
    assert levels(outcome) == [(level, NO_CODE)]


def test_of_several_builds_one_is_enough(tmp_path):
    init = "import ctypes, os\nctypes.CDLL(os.path.dirname(__file__) + f'/libops_{os.environ[\"ARCH\"]}.so')"
    builds = {f"app/libops_{number}.so": library(section(number)) for number in ("80", "90")}
    venv = make_environment(tmp_path, {"app 1": {"app/__init__.py": init, **builds}})
    assert [levels(rescan(venv, gpu=gpu)) for gpu in ("A100", "H100", "T4")] == [[], [], [("error", NO_CODE)]]


@pytest.mark.parametrize(
    ("containers", "cuda", "gpu", "driver", "expected"),
    [
        (["80"], 13, None, "575.57.08", [("error", OLD_DRIVER, "CUDA 13")]),
        (["80"], 13, "A100", "580.65.06", []),
        (["80 80:8.7"], 12, "A100", "525", []),
        (["80 80:8.7"], 12, None, "525", []),
        (["80 80:8.7"], 12, "H100", "565", [("error", OLD_DRIVER, "PTX")]),
        (["80 80:8.7"], 12, "H100", "570", []),
        (["80:8.7"], 12, None, "535", [("error", OLD_DRIVER, "PTX")]),
        (["80:8.7", "90"], 12, "H100", "535", [("warning", OLD_DRIVER, "PTX")]),
        (["80:9.0"], 13, "H100", "535", [("error", OLD_DRIVER, "CUDA 13")]),
        (["80 80:9.0"], None, "A100", "535", [("error", OLD_DRIVER, "CUDA 13")]),
        (["80:9.9"], 13, "H100", "580", [("error", OLD_DRIVER, "PTX")]),
    ],
)
def test_the_driver(tmp_path, containers, cuda, gpu, driver, expected):
    assert scan(tmp_path, app(*containers, cuda=cuda), gpu=gpu, driver=driver).verdicts == expected


def test_a_release_after_the_table_is_not_taken_to_fit(tmp_path):
    outcome = scan(tmp_path, app("80:9.9", cuda=13), gpu="H100", driver="900")
    assert not outcome.findings
    assert "newer than depcheck's table" in outcome.report.unchecked[0].reason


def image(path, files, variables=()):
    libc = library(defining("PyModule_Create2"), soname="libc.so.6", flags=("-nostdlib",))
    members = {**python_at("/usr", triplet=f"{platform.machine()}-linux-gnu"), "lib64/libc.so.6": libc, **files}
    architecture = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
    return docker_archive(path / "image.tar", [layer(members)], architecture=architecture, Env=list(variables))


@pytest.mark.parametrize(
    ("folder", "compat", "variables", "gpu", "driver", "level"),
    [
        ("usr/local/cuda/compat", 580, [], "A100", "535", "note"),
        ("usr/local/cuda/compat", 580, [], "RTX 3090", "535", "error"),
        ("usr/local/cuda/compat", 580, [], "sm_86", "535", "warning"),
        ("usr/local/cuda/compat", 580, [], "A100", "470", "warning"),
        ("usr/local/cuda/compat", 570, [], "A100", "535", "error"),
        ("usr/local/cuda-13.0/compat", 580, [], "A100", "535", "warning"),
        ("opt/compat", 580, ["LD_LIBRARY_PATH=/opt/compat"], "A100", "535", "note"),
    ],
)
def test_cuda_compat_in_an_image(tmp_path, folder, compat, variables, gpu, driver, level):
    # Far apart, so that the image keeps the headers only if it knows to.
    built = extension("app", section(bytes(9000), "80 80:9.0", bytes(9000)), flags=("-nostdlib",))
    files = installed("usr/lib/python3.12/site-packages", "app 1", {"app.abi3.so": built})
    archive = image(tmp_path, {**files, f"{folder}/libcuda.so.{compat}.65.06": ""}, variables)
    assert levels(rescan(archive, gpu=gpu, driver=driver)) == [(level, OLD_DRIVER)]


@pytest.mark.parametrize(
    ("targets", "cuda", "said"),
    [
        ("75 80 90 100 120", 13, "CUDA 13.0: driver 580 or later; sm_75 to sm_120"),
        ("80 90 90:8.4", 12, "CUDA 12.0: driver 525 or later; sm_80 or later"),
        ("80 100", 12, "CUDA 12.0: driver 525 or later; sm_80, sm_100"),
    ],
)
def test_the_summary_says_what_is_needed(tmp_path, targets, cuda, said):
    outcome = depcheck("scan", make_environment(tmp_path, app(targets, cuda=cuda)))
    assert (outcome.code, f"needs {said}\n" in outcome.out) == (0, True), outcome.out


def test_what_is_not_cuda_is_said_to_be_unchecked(tmp_path):
    hip = library(soname="libamdhip64.so.6")
    built = extension("app", needs=(hip,), flags=runpath("$ORIGIN"))
    rocm = make_environment(tmp_path / "1", {"app 1": {f"app{SUFFIX}": built, "libamdhip64.so.6": hip}})
    plain = make_environment(tmp_path / "2", {"app 1": {"app.py": ""}})
    cuda = make_environment(tmp_path / "3", app("80"))
    for arguments, why in [([rocm], "ROCm"), ([plain, "--gpu=H100"], "no CUDA"), ([cuda, "--gpu=MI300X"], "NVIDIA")]:
        outcome = depcheck("scan", *arguments)
        assert (outcome.code, why in outcome.out, "the device was not checked" in outcome.out) == (0, True, True)


def test_code_that_cannot_be_read_is_no_pass(tmp_path):
    venv = make_environment(tmp_path, app(b"another format!!"))
    assert (depcheck("scan", venv).code, depcheck("scan", venv, "--gpu=H100").code) == (0, 2)


def test_no_changed_byte_breaks_the_reader():
    code = container("80 90a 80:8.7")
    whole = library(section(code))
    start, refused = whole.index(code), 0
    for offset in range(start, start + len(code)):
        for value in (0, 0xFF):
            try:
                device_code(Reader(io.BytesIO(whole[:offset] + bytes([value]) + whole[offset + 1 :])))
            except MalformedBinary:
                refused += 1
    assert refused > 20


def test_binaries_that_were_not_fetched_are_essential(tmp_path):
    request = Request(target=str(make_environment(tmp_path, app("80"))), gpu="H100", jobs=1)
    report = pipeline.check_environment(replace(pipeline.open_target(request), has_binaries=False), request)
    assert [each.subject for each in report.unchecked if each.essential] == ["the device"]


@pytest.mark.parametrize(
    ("text", "architecture"),
    [
        ("h100", 90),
        ("NVIDIA H100 80GB HBM3", 90),
        ("NVIDIA-A100-SXM4-80GB", 80),
        ("Tesla V100-SXM2-16GB", 70),
        ("nvidia-l4", 89),
        ("L40S", 89),
        ("NVIDIA GeForce RTX 4090 D", 89),
        ("rtx5090", 120),
        ("4090", 89),
        ("NVIDIA RTX A6000", 86),
        ("NVIDIA RTX PRO 6000 Blackwell Server Edition", 120),
        ("SM_90a", 90),
        ("sm120", 120),
        ("8.6", 86),
        ("12.0", 120),
        ("Ascend 910B", None),
    ],
)
def test_names_of_gpus(text, architecture):
    assert parse_node(text, None).gpu.architecture == architecture


def test_each_listed_name_means_itself():
    assert [parse_node(gpu.name, None).gpu for gpu in known_gpus()] == list(known_gpus())


@pytest.mark.parametrize(
    ("gpu", "driver", "said"),
    [("H1000", None, "did you mean 'H100'"), ("A100,H100", None, "several"), (None, "12.4", "such as 535.183.01")],
)
def test_a_bad_value_is_named(gpu, driver, said):
    with pytest.raises(CannotCheck, match=said):
        parse_node(gpu, driver)


def test_the_config_names_the_node_and_the_command_line_wins(tmp_path):
    venv = make_environment(tmp_path, app("80", cuda=13))
    (config := tmp_path / "depcheck.toml").write_text('gpu = "A100"\ndriver = "535.183.01"\n')
    assert [depcheck("scan", venv, "--config", config, *more).code for more in ([], ["--driver=580"])] == [1, 0]


def test_an_engine_that_compiles_needs_its_tools(tmp_path, monkeypatch):
    compilers = {
        "triton 3": with_packages({"triton/runtime/jit.py": ""}),
        "flashinfer-python 1": with_packages({"flashinfer/jit/core.py": ""}),
    }
    venv = make_engines(tmp_path, {"vllm/__init__.py": "import triton.runtime.jit, flashinfer.jit.core"}, compilers)
    tools = tmp_path / "tools"
    write_files(tools, {"bin/gcc": "", "bin/nvcc": ""})

    def lacking(**options):
        findings = rescan(venv, **options).report.findings
        return {each.symbol for each in findings if (each.rule, each.severity) == ("missing-compiler", "warning")}

    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", "/nowhere")
    monkeypatch.setenv("CUDA_HOME", "/nowhere")
    assert lacking() == set()
    assert lacking(launch="vllm serve m") - {"Python.h"} == {"cc", "nvcc"}
    assert lacking(launch=f"CC={tools}/bin/gcc vllm serve m") - {"Python.h"} == {"nvcc"}
    monkeypatch.setenv("PATH", f"{tools}/bin")
    monkeypatch.setenv("CUDA_HOME", str(tools))
    assert lacking(launch="vllm serve m") <= {"Python.h"}


@pytest.mark.parametrize("has_tools", [True, False])
def test_the_tools_of_an_image(tmp_path, has_tools):
    site = "usr/lib/python3.12/site-packages"
    files = {
        **installed(site, "vllm 1.0", with_packages({**VLLM, "vllm/__init__.py": "import triton.runtime.jit"})),
        **installed(site, "triton 3", with_packages({"triton/runtime/jit.py": ""})),
        **({"usr/bin/gcc": "", "usr/include/python3.12/Python.h": ""} if has_tools else {}),
    }
    report = rescan(image(tmp_path, files), launch="python -m vllm.entrypoints.openai.api_server").report
    lacking = {each.symbol for each in report.findings if each.rule == "missing-compiler"}
    assert lacking == (set() if has_tools else {"cc", "Python.h"})
