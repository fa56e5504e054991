import pytest
from support.command import COMMAND, MINIATURE, REPOSITORY, child, depcheck
from support.engines import VLLM, make_engines, with_packages
from support.sample_reports import assert_fits_schema

import depcheck as api

SITE = "/opt/conda/lib/python3.12/site-packages"


def blamed(outcome):
    first = outcome.json["failures"][0]
    return tuple((first[side] or {}).get("name") for side in ("importer", "provider"))


def changes(outcome):
    return [(change["name"], change["to"]) for change in outcome.json["plan"]["changes"]]


def test_a_failure_is_tied_to_its_finding_and_the_plan_is_for_that_fault_alone(world):
    for name in ("lib", "other"):
        world.publish(f"{name} 1.0", "gone = 1")
        world.publish(f"{name} 2.0")
    source = "def one():\n    from lib import gone\ndef two():\n    from other import gone\n"
    world.publish("app 1.0", source, "lib", "other")
    venv = world.install("app 1.0", "lib 2.0", "other 2.0")
    outcome = world.why(world.crash(venv, "import app; app.one()"), venv)
    (failure,) = outcome.json["failures"]
    assert (outcome.code, blamed(outcome), changes(outcome)) == (1, ("app", "lib"), [("lib", "1.0")])
    assert (failure["certainty"], failure["finding"]["rule"], failure["line"]) == ("proven", "missing-name", 2)
    assert_fits_schema(outcome.json, "why")


# The old provider, the new one, and an importer that runs `use()`. `hide` keeps the object's class from any scan.
HIDE = "import lib, pickle\ndef hide(x): return pickle.loads(pickle.dumps(x))\n"
CHANGES = {
    "method": (
        "class Pen:\n    def size(self): ...",
        "class Pen: ...",
        HIDE + "def use(): hide(lib.Pen()).size()",
    ),
    "inherited attribute": (
        "class Pen:\n    def __init__(self): self.size = 1",
        "class Pen: ...",
        HIDE + "class Mine(lib.Pen): ...\ndef use(): hide(Mine()).size",
    ),
    "keyword": (
        "class Pen:\n    def draw(self, font=0): ...",
        "class Pen:\n    def draw(self): ...",
        HIDE + "def use():\n    hide(lib.Pen()).draw(\n        font=1)",
    ),
    "forwarded keyword": (
        "def base(font=0): ...\ndef draw(**options): base(**options)  # no font",
        "def base(): ...\ndef draw(**options): base(**options)  # no font",
        HIDE + "OPTIONS = {'font': 1}\ndef use(): lib.draw(**OPTIONS)",
    ),
    "new argument": (
        "class Pen:\n    def draw(self): ...",
        "class Pen:\n    def draw(self, context): ...",
        HIDE + "def use(): hide(lib.Pen()).draw()",
    ),
    "result": (
        "def solve(): return 1, 2",
        "def solve(): return 1, 2, 3",
        HIDE + "def use():\n    a, b = lib.solve()",
    ),
    "abstract method": (
        "import abc\nclass Key(abc.ABC): ...",
        "import abc\nclass Key(abc.ABC):\n    @abc.abstractmethod\n    def copy(self): ...",
        HIDE + "class Mine(lib.Key): ...\ndef use(): hide(Mine)()",
    ),
    "override": (
        "def run(plugin): plugin.start()",
        "def run(plugin): plugin.start(1)",
        HIDE + "class Plugin:\n    def start(self): ...\ndef use(): lib.run(hide(Plugin()))",
    ),
    "override and keyword": (
        "def run(plugin): plugin.start()",
        "def run(plugin): plugin.start(cache=1)",
        HIDE + "class Plugin:\n    def start(self): ...\ndef use(): lib.run(hide(Plugin()))",
    ),
    "stand-in": (
        "def run(reply): reply.status",
        "def run(reply): reply.protocol",
        HIDE + "class Reply:\n    status = 1\ndef use(): lib.run(hide(Reply()))",
    ),
}


@pytest.mark.parametrize("kind", CHANGES)
def test_the_release_that_changed_is_found_and_going_back_cures_it(world, kind):
    old, new, importer = CHANGES[kind]
    for version, source in {"1.0": old, "1.1": old, "2.0": new, "2.1": new}.items():
        world.publish(f"lib {version}", source)
    world.publish("app 1.0", importer, "lib")
    venv = world.install("app 1.0", "lib 2.1")
    outcome = world.why(world.crash(venv, "import app; app.use()"), venv)
    assert (blamed(outcome), changes(outcome)) == (("app", "lib"), [("lib", "1.1")])
    with pytest.raises(AssertionError, match="meant to fail"):
        world.crash(world.install("app 1.0", "lib 1.1", name="cured"), "import app; app.use()")


LIBRARY = """
class Pen:
    def fit(self): self.ink = 1
    def draw(self, font=0): ...
def read(file): return file.read()
def draw(**options): Pen().draw(**options)
def call(function): function(1)
def parse(text): raise KeyError(text)
def move(place): ...
"""


@pytest.mark.parametrize(
    "code",
    [
        "1 / 0",
        "import lbi",
        "from lib import Pne",
        "import lib; lib.Pen().drwa()",
        "import lib; lib.Pen().ink",
        "import lib; lib.draw(fnot=1)",
        "import lib; lib.move()",
        "import lib; lib.read(None)",
        "import lib; lib.read(lib.Pen())",
        "import lib; lib.call(lambda: 0)",
        "import lib; lib.parse('requires python version 3.12')",
        "import os; os.getcwdd()",
        "try:\n    import numpy\nexcept ImportError:\n    1 / 0",
        "raise MemoryError",
    ],
)
def test_a_mistake_of_the_user_s_blames_nobody(world, code):
    world.publish("lib 1.0", LIBRARY.replace("place", "where"))
    world.publish("lib 2.0", LIBRARY)
    venv = world.install("lib 2.0")
    outcome = world.why(world.crash(venv, code), venv)
    assert (outcome.code, blamed(outcome), outcome.json["plan"]) == (0, (None, None), None)


def test_the_user_s_code_is_the_importer_when_another_release_has_the_name(world):
    world.publish("lib 1.0", "gone = 1")
    world.publish("lib 2.0")
    venv = world.install("lib 2.0")
    log = world.crash(venv, "from lib import gone")
    assert changes(world.why(log, venv)) == [("lib", "1.0")]
    offline = world.why(log, venv, "--offline", "--no-cache")
    assert (offline.code, "Other releases were not read" in offline.json["notices"][0]) == (0, True)


def test_a_lone_last_line_against_a_requirements_set(world):
    world.publish("lib 1.0", "class Pen:\n    def size(self): ...")
    world.publish("lib 2.0", "class Pen: ...")
    (world.folder / "pins.txt").write_text("lib==2.0")
    outcome = world.why("AttributeError: 'Pen' object has no attribute 'size'", "-r", world.folder / "pins.txt")
    assert (blamed(outcome), changes(outcome)) == ((None, "lib"), [("lib", "1.0")])


def test_standard_input():
    log = (REPOSITORY / "fixtures/logs/miniature.log").read_text()
    outcome = child(*COMMAND, "why", "-", MINIATURE, "--no-plan", text=log)
    assert (outcome.code, outcome.out.splitlines()[-1]) == (1, "Dependency fault: xgrammar 0.2.0")


def test_a_log_from_other_versions_is_said_to_be_so(world):
    world.publish("lib 1.0", "gone = 1")
    world.publish("lib 2.0")
    world.publish("app 1.0", "from lib import gone", "lib")
    world.publish("app 2.0", "import os\nfrom lib import gone", "lib")
    log = world.crash(world.install("app 1.0", "lib 2.0"), "import app")
    outcome = world.why("lib==2.0\n" + log, world.install("app 2.0", "lib 1.0", name="other"))
    (failure,) = outcome.json["failures"]
    assert (failure["certainty"], failure["provider"]["version"], outcome.json["plan"]) == ("likely", None, None)
    assert outcome.json["notices"] == [
        "The log came from lib 2.0, and the target has 1.0.",
        "The log came from another app than the target's 2.0: app/__init__.py:1 differs.",
    ]


def raised_in(package, message):
    return f'File "{SITE}/{package}/__init__.py", line 1, in <module>\nimport x\n{message}\n'


@pytest.mark.parametrize(
    ("message", "provider"),
    [
        (f"ImportError: {SITE}/fast/_C.so: undefined symbol: _ZN3c104cuda9SetDeviceEi", "torch"),
        ("ImportError: libcudart.so.12: cannot open shared object file: No such file", "nvidia-cuda-runtime-cu12"),
        ("ImportError: libGL.so.1: cannot open shared object file: No such file", "libGL.so.1"),
        (f"ImportError: /lib/libc.so.6: version `GLIBC_2.34' not found (required by {SITE}/fast/_C.so)", "glibc"),
        ("RuntimeError: operator fast::nms does not exist", "torch"),
        ("RuntimeError: CUDA error: no kernel image is available for execution on the device", "fast"),
        ("RuntimeError: The NVIDIA driver on your system is too old (found version 11040).", "nvidia-driver"),
        ("ImportError: numpy>=2.0 is required, but found numpy==1.26.4.", "numpy"),
        ("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB", None),
        ("torch.distributed.DistBackendError: Watchdog caught collective operation timeout", None),
    ],
)
def test_messages_of_loaders_drivers_and_guards(world, message, provider):
    world.publish("fast 1.0", "import x")
    outcome = world.why(raised_in("fast", message), world.install("fast 1.0"), "--no-plan")
    assert (outcome.code, blamed(outcome)[1]) == (int(provider is not None), provider)


@pytest.mark.parametrize(("version", "code"), [("0.1.12", 1), ("0.1.11", 0)])
def test_the_symptom_of_a_known_issue_counts_only_within_its_versions(world, version, code):
    world.publish("tilelang 0.1.9", "import x")
    world.publish(f"apache-tvm-ffi {version}", {"tvm_ffi/__init__.py": ""})
    log = raised_in("tilelang", "AttributeError: attribute '__dict__' of 'type' objects is not writable")
    assert world.why(log, world.install(*world.releases), "--no-plan").code == code


def test_an_unknown_architecture_names_the_first_release_that_has_it(world):
    newer = {path: text.replace("FinchForCausalLM", "WrenForCausalLM") for path, text in VLLM.items()}
    for label, files in {"vllm 1.0": VLLM, "vllm 1.1": VLLM, "vllm 1.2": newer, "vllm 1.3": newer}.items():
        world.publish(label, with_packages(files))
    venv = make_engines(world.folder)
    log = "ValueError: Model architectures ['{}'] are not supported for now."
    outcome = world.why(log.format("WrenForCausalLM"), venv, format="text")
    assert "vllm 1.2 is the first release that has the architecture WrenForCausalLM" in outcome.out
    assert (outcome.code, "needs a newer image" in outcome.out) == (1, True)
    assert world.why(log.format("WernForCausalLM"), venv).code == 0


def test_the_cause_comes_before_its_aftermath_and_nothing_else_of_the_log_is_printed(world):
    log = "args: swordfish\nRuntimeError: Engine core initialization failed. See root cause above.\n"
    log += (REPOSITORY / "fixtures/logs/miniature.log").read_text()
    causes = [failure["cause"] for failure in world.why(log, MINIATURE, "--no-plan").json["failures"]]
    assert causes == ["dependency", "aftermath"]
    for name in ("text", "json", "markdown"):
        said = world.why(log, MINIATURE, "--no-plan", format=name).out
        assert "normalize_tool_choice" in said
        assert [word for word in ("swordfish", "10.0.0.7", "/opt/conda") if word in said] == []


def test_a_warning_is_not_taken_for_the_cause_of_another_failure(world):
    lines = raised_in("vllm", "ModuleNotFoundError: No module named 'numpy'").splitlines()
    warning = "".join(f"WARNING 03-05 10:01:02 {line}\n" for line in lines)
    assert world.why(warning + "MemoryError: no room", MINIATURE, "--no-plan").code == 0
    assert world.why(warning + "RuntimeError: Engine core initialization failed", MINIATURE, "--no-plan").code == 1


def test_no_failure_and_no_file_exit_2(world):
    assert (world.why("all is well\n", MINIATURE).code, depcheck("why", "absent.log", MINIATURE).code) == (2, 2)


def test_scan_points_to_why(tmp_path):
    (tmp_path / "crash.txt").write_text("Traceback (most recent call last):\n")
    outcome = depcheck("scan", tmp_path / "crash.txt")
    assert (outcome.code, f"depcheck why {tmp_path}/crash.txt" in outcome.err) == (2, True)


def test_the_python_api_takes_a_path_or_text():
    path = REPOSITORY / "fixtures/logs/miniature.log"
    found = api.why(path, MINIATURE, plan=False)
    assert found == api.why(text=path.read_text(), target=MINIATURE, plan=False)
    assert [str(failure.provider) for failure in found.dependency_faults] == ["xgrammar 0.2.0"]
