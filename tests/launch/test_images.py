"""A launch inside an image archive."""

import json
import textwrap

import pytest
from support.engines import TRANSFORMERS, VLLM, make_model, reasons, scan, with_packages
from support.images import docker_archive, installed, layer, python_at

SITE = "/opt/conda/lib/python3.12/site-packages"
STDLIB = ("argparse", "collections", "enum", "typing")
HINTS = "get_args = get_origin = get_type_hints = object"
NAMES = "ArgumentParser = BooleanOptionalAction = OrderedDict = Enum = IO = Literal = Optional = object\n" + HINTS


def engine_image(path, files, **settings):
    members = python_at("/opt/conda") | {f"opt/conda/lib/python3.12/{name}.py": NAMES for name in STDLIB}
    for label, sources in (("vllm 1.0", VLLM), ("transformers 3.0", TRANSFORMERS)):
        members |= installed(
            SITE, label, {name: textwrap.dedent(text) for name, text in with_packages(sources).items()}
        )
    return docker_archive(path / "image.tar", [layer(members | files)], **settings)


def config(architecture, **more):
    return json.dumps({"architectures": [architecture], "model_type": "finch", **more})


@pytest.mark.parametrize("entry", ["/usr/local/bin/start", "start"])
def test_the_entry_point_script_and_the_model_are_read_from_the_image(tmp_path, entry):
    files = {
        "usr/local/bin/start": '#!/bin/bash\n. /srv/settings\nexec vllm serve $MODEL --config serve.yaml "$@"',
        "srv/settings": "MODEL=$MODELS/bird",
        "srv/serve.yaml": "dtype: hlaf",
        "models/bird/config.json": config("Invented"),
    }
    variables = ["PATH=/opt/conda/bin:/usr/local/bin", "MODELS=/models"]
    image = engine_image(tmp_path, files, Entrypoint=[entry], Cmd=["--new"], Env=variables, WorkingDir="/srv")
    assert {error.symbol for error in scan(image).errors} == {"--dtype=hlaf", "--new", "Invented"}


def test_an_images_own_command_reads_nothing_from_this_machine(tmp_path):
    model = make_model(tmp_path / "m", "Invented")
    image = engine_image(tmp_path, {}, Entrypoint=["vllm", "serve", str(model)])
    assert "Invented" not in {error.symbol for error in scan(image).errors}
    assert [error.symbol for error in scan(image, f"vllm serve {model}").errors] == ["Invented"]


def test_remote_code_is_followed_only_inside_the_image(tmp_path):
    remote, code = {"AutoModel": "net.Net"}, "from transformers import GoneForRemote"
    image = engine_image(tmp_path, {"m/config.json": config("Invented", auto_map=remote), "m/net.py": code})
    command = "vllm serve /m --trust-remote-code"
    assert [error.symbol for error in scan(image, command).errors] == ["GoneForRemote"]
    outside = make_model(tmp_path / "m", "Invented", files={"net.py": code}, auto_map=remote)
    assert "outside the target" in reasons(scan(image, command, model=outside))
