"""Launchers that start other programs, and the subcommands of an engine's script."""

import pytest
from support.command import COMMAND, child, depcheck
from support.engines import VLLM, make_engines, read, reasons, refused, scan
from support.miniature import make_environment, run_python

MAIN = "vllm/entrypoints/cli/main.py"


@pytest.fixture
def trainer(tmp_path):
    (tmp_path / "train.py").write_text("from lib import gone")
    files = {"app/__init__.py": "", "app/train.py": "from lib import gone"}
    torch = {f"torch/{name}.py": "def main(): ..." for name in ("__init__", "distributed/__init__", "distributed/run")}
    return make_environment(
        tmp_path,
        {"app 1": files, "lib 1": {"lib.py": ""}, "torch 2": torch},
        entry_points={"torch": {"console_scripts": {"torchrun": "torch.distributed.run:main"}}},
    )


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("torchrun -m app.train", "app/train.py"),
        ("torchrun --standalone --nproc_per_node 8 --nnodes=1 --module app.train --lr 1", "app/train.py"),
        ("torchrun -m --nproc-per-node $UNSET app.train", "app/train.py"),
        ("nohup torchrun $UNSET -m app.train &", "app/train.py"),
        ("torchrun --no-python python -m app.train", "app/train.py"),
        ("python -m torch.distributed.run --nnodes 2 -m app.train", "app/train.py"),
        ("accelerate launch --multi_gpu --num_processes 2 -m app.train", "app/train.py"),
        ("deepspeed --num_gpus 2 --module app.train", "app/train.py"),
        ("torchrun --standalone train.py -m other", "train.py"),
        ("torchrun $UNSET train.py", "train.py"),
    ],
)
def test_what_a_launcher_starts_is_a_root(trainer, command, file):
    assert [(error.file, error.symbol) for error in scan(trainer, command).errors] == [(file, "gone")]


@pytest.mark.parametrize("arguments", ["-m absent", "absent.py", "-m $UNSET", "$UNSET"])
def test_a_launcher_whose_program_is_not_at_hand_says_so(trainer, arguments):
    assert "is not at hand" in reasons(scan(trainer, f"torchrun {arguments}"))


def test_an_engine_under_a_launcher_is_checked(engines):
    launch = read(engines, "torchrun --nproc-per-node 2 -m vllm.entrypoints.openai.api_server --dtype hlaf")
    assert refused(launch) == [("not-a-choice", "--dtype", "hlaf")]


@pytest.mark.parametrize(
    "command",
    [
        "vllm serv m",
        "exec env A=1 /opt/conda/bin/vllm serv m",
        "conda run -n base vllm serv m",
        "python -m vllm.entrypoints.cli.main serv m",
        "vllm serv m; vllm serve m",
    ],
)
def test_a_mistyped_subcommand_is_an_error(engines, command):
    (error,) = (each for each in scan(engines, command).errors if each.rule != "missing-name")
    assert (error.rule, error.symbol) == ("invalid-option-value", "vllm=serv")
    assert error.message == "vllm 1.0 has no subcommand 'serv' for vllm; did you mean serve?"


def test_a_missing_subcommand_is_an_error_as_argparse_has_it(engines):
    assert refused(read(engines, "vllm org/model")) == [("not-a-choice", "vllm", "org/model")]
    code = "import sys, vllm.entrypoints.cli.main as m; sys.argv[1:] = ['org/model']; m.main()"
    assert "invalid choice" in run_python(engines, code).stderr


@pytest.mark.parametrize(
    "command",
    [
        "vllm chat",
        "vllm --version",
        "vllm $UNSET m",
        "vllm paint --omni",
        "sudo apt install vllm nginx",
        "sudo systemctl restart vllm nginx",
        "./vllm start",
        "sglang serv",  # its miniature has no parser
    ],
)
def test_no_other_word_is_refused(engines, command):
    assert refused(read(engines, command)) == []


@pytest.mark.parametrize(
    "line", ["subparsers.add_parser(NAME)", "sys.argv.insert(1, 'serve')", "sys.argv[1:] = []", "aliases = ['serv']"]
)
def test_a_fork_may_take_other_subcommands(tmp_path, line):
    venv = make_engines(tmp_path, {MAIN: f"{VLLM[MAIN]}        {line}\n"})
    assert refused(read(venv, "vllm serv m")) == []


def test_a_script_may_come_on_standard_input(engines):
    outcome = child(*COMMAND, "scan", engines, "--launch-file", "-", "--format", "json", text="\nvllm serv m")
    assert [(one["file"], one["line"]) for one in outcome.json["findings"] if "option" in one["rule"]] == [
        ("<stdin>", 2)
    ]
    assert depcheck("scan", "-", "--launch-file", "-").code == 2
