"""Real virtual environments, written by hand in a few milliseconds.

venv = make_environment(tmp_path, {
    "app 1.0": {"app/__init__.py": "from lib import gone"},
    "lib 2.0": {"lib.py": ""},
}, requires={"app": ["lib>=1"]}, entry_points={"app": {"console_scripts": {"app": "app:main"}}})
"""

import base64
import csv
import hashlib
import os
import platform
import re
import subprocess
import sys
import textwrap
from pathlib import Path


def make_environment(folder, distributions, *, requires=None, entry_points=None, metadata=None, name="venv"):
    """A venv of the running Python at `folder/name`, with each `"name version": {file: content}` installed.

    `requires`, `entry_points` and `metadata` are keyed by distribution name; `install` describes their values.
    """
    venv = Path(folder) / name
    _create_venv(venv)
    for label, files in distributions.items():
        project = label.split()[0]
        install(
            venv,
            label,
            files,
            requires=(requires or {}).get(project, ()),
            entry_points=(entry_points or {}).get(project),
            metadata=(metadata or {}).get(project, ()),
        )
    return venv


def install(venv, label, files, *, requires=(), entry_points=None, metadata=()):
    """Add one distribution, and return its dist-info folder.

    Text is dedented and bytes are written as they are. `entry_points` is `{group: {name: "module:attribute"}}`;
    `metadata` holds further header lines. Extras that `requires` mentions are declared.
    """
    project, version = label.split()
    info = f"{re.sub(r'[-_.]+', '_', project)}-{version}.dist-info"
    extras = sorted({extra for line in requires for extra in re.findall(r"""extra\s*==\s*['"]([^'"]+)""", line)})
    headers = [
        "Metadata-Version: 2.1",
        f"Name: {project}",
        f"Version: {version}",
        *(f"Provides-Extra: {extra}" for extra in extras),
        *(f"Requires-Dist: {line}" for line in requires),
        *metadata,
    ]
    contents = {
        **files,
        f"{info}/METADATA": "\n".join(headers) + "\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nGenerator: miniature\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/INSTALLER": "pip\n",
    }
    if entry_points:
        contents[f"{info}/entry_points.txt"] = _entry_points_text(entry_points)
    site = site_packages(venv)
    rows = [(path, _digest(data), len(data)) for path, data in write_files(site, contents).items()]
    with (site / info / "RECORD").open("w", newline="", encoding="utf-8", errors="surrogateescape") as record:
        csv.writer(record, lineterminator="\n").writerows([*rows, (f"{info}/RECORD", "", "")])
    return site / info


def write_files(folder, files):
    """Write `{relative path: text or bytes}` under a folder, and return the bytes written for each."""
    written = {}
    for path, content in files.items():
        written[path] = content if isinstance(content, bytes) else textwrap.dedent(content).encode()
        file = Path(folder, path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(written[path])
    return written


def site_packages(venv):
    return Path(venv, "lib", "python{}.{}".format(*sys.version_info), "site-packages")


def run_python(venv, code, *, isolated=True):
    """Really run code in the environment, writing no bytecode. With `isolated=False`, PYTHON* variables apply."""
    command = [str(Path(venv, "bin", "python")), "-B", *(["-I"] if isolated else []), "-c", code]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=60, check=False)


def _create_venv(venv):
    interpreter = Path(os.path.realpath(sys.executable))
    site_packages(venv).mkdir(parents=True)
    (venv / "bin").mkdir()
    (venv / "bin" / "python").symlink_to(interpreter)
    for alias in ("python3", "python{}.{}".format(*sys.version_info)):
        (venv / "bin" / alias).symlink_to("python")
    (venv / "pyvenv.cfg").write_text(
        f"home = {interpreter.parent}\ninclude-system-site-packages = false\nversion = {platform.python_version()}\n"
    )


def _entry_points_text(groups):
    return "\n".join(
        f"[{group}]\n" + "".join(f"{name} = {value}\n" for name, value in entries.items())
        for group, entries in groups.items()
    )


def _digest(data):
    return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
