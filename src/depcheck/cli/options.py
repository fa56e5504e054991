"""The commands and their options. Each command is the module of its name, with `run(arguments) -> int`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from functools import partial
from typing import NoReturn

from depcheck.cli.examples import epilog
from depcheck.cli.terminal import complain
from depcheck.reports.formats import FORMAT_NAMES
from depcheck.settings.spelling import unknown_name
from depcheck.version import __version__


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        complain(f"{message}\n`{self.prog} --help` lists the options")
        raise SystemExit(2)


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser, commands = build_parser()
    words = sys.argv[1:] if argv is None else argv
    if not words:
        parser.print_help(sys.stderr)
        raise SystemExit(2)
    arguments, extra = parser.parse_known_args(words)
    command = commands[arguments.command]
    if extra and extra[0].startswith("--"):
        known = [name for action in command._actions for name in action.option_strings]
        command.error(f"unknown option {unknown_name(extra[0].partition('=')[0], known)}")
    if extra:
        # argparse gives up on a positional that follows an option; its intermixed mode does not.
        rest = words[words.index(arguments.command) + 1 :]
        return command.parse_intermixed_args(rest, argparse.Namespace(command=arguments.command))
    return arguments


def build_parser() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = _Parser(
        prog="depcheck",
        description="Find what will break in a Python environment, without running any of it.",
        epilog=epilog("depcheck"),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"depcheck {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, usage, summary, add_options in (
        ("scan", "[TARGET] [-r FILE]...", "say what is broken", _scan),
        ("fix", "[TARGET] [-r FILE]...", "find the smallest change that cures it; installs nothing", _fix),
        ("why", "LOG [TARGET]", "say what caused a crash, and what cures it", _why),
        ("diff", "OLD NEW", "say what changes between two targets", _diff),
        ("versions", "DIST DOTTED.NAME", "list the releases that provide a name", _versions),
        ("explain", "[RULE]", "say what a rule means and what to do", _explain),
        ("hook", "[FILE]...", "scan a repository's requirements and lock files, each set on its own", _hook),
        ("cache", "[show|clear]", "show or clear the cache", _cache),
        ("schema", "", "print the JSON Schema of the reports", lambda command: None),
    ):
        add_options(
            commands.add_parser(
                name,
                prog=f"depcheck {name}",
                usage=f"%(prog)s {usage} [OPTIONS]",
                help=summary,
                description=f"{summary[0].upper()}{summary[1:]}.",
                epilog=epilog(name),
                formatter_class=partial(argparse.RawDescriptionHelpFormatter, max_help_position=30),
                allow_abbrev=False,
            )
        )
    return parser, dict(commands.choices)


def _scan(command: argparse.ArgumentParser) -> None:
    _target(command)
    _selection(command)
    _resolution(command)
    add = _output(command, FORMAT_NAMES).add_argument
    add("--report", action="append", type=_report, metavar="FORMAT=FILE", help="write this too; may be repeated")
    _gate(command).add_argument(
        "--confirm",
        action="store_true",
        help="try each finding in the target's interpreter. This RUNS the target's code",
    )
    _running(command)


def _fix(command: argparse.ArgumentParser) -> None:
    _target(command)
    _selection(command)
    _resolution(command)
    _output(command, ("text", "json", "constraints", "dockerfile"))
    group = command.add_argument_group("plan")
    add = group.add_argument
    add("--fail-on", choices=("error", "warning"), help="the lowest level to cure (default: error)")
    _fail_on_unchecked(group)
    _allow_change(group)
    _settings(command)
    _running(command)


def _why(command: argparse.ArgumentParser) -> None:
    command.add_argument("log", metavar="LOG", help="a log, or any text with a traceback in it; - is standard input")
    _target(command, "none, and the versions are worked out from the log")
    _resolution(command)
    _output(command, ("text", "json", "markdown"))
    group = command.add_argument_group("plan")
    group.add_argument("--no-plan", action="store_true", help="name the cause, and look for no cure")
    _allow_change(group)
    _settings(command)
    _running(command)


def _diff(command: argparse.ArgumentParser) -> None:
    kinds = "an environment, an image, or a requirements, project or lock file"
    command.add_argument("old", metavar="OLD", help=kinds)
    command.add_argument("new", metavar="NEW", help="the same; --with changes this side alone")
    _python(command)
    _selection(command)
    _resolution(command)
    _output(command, ("text", "json", "markdown"))
    group = command.add_argument_group("findings")
    _fail_on(group)
    _fail_on_unchecked(group)
    _settings(command)
    _running(command)


def _allow_change(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--allow-change",
        action="append",
        metavar="DIST",
        help="let the plan change an engine, torch or a vendor's build",
    )


def _versions(command: argparse.ArgumentParser) -> None:
    command.add_argument("distribution", metavar="DIST", help="a distribution on the index, such as werkzeug")
    command.add_argument("name", metavar="DOTTED.NAME", help="a module, or a name in one: werkzeug.urls.url_quote")
    _resolution(command)
    _output(command, ("text", "json"))
    _running(command)


def _explain(command: argparse.ArgumentParser) -> None:
    command.add_argument("rule", nargs="?", metavar="RULE", help="with none, list the rules")
    _output(command, ("text", "json"))


def _hook(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "files", nargs="*", metavar="FILE", help="the files that changed; with none, all that git tracks"
    )
    _selection(command)
    _resolution(command)
    _display(command.add_argument_group("output"))
    _gate(command)
    _running(command)


def _cache(command: argparse.ArgumentParser) -> None:
    command.add_argument("action", nargs="?", choices=("show", "clear"), default="show")
    command.add_argument("--cache-dir", metavar="DIR", help="instead of DEPCHECK_CACHE_DIR or the user's cache folder")
    _output(command, ("text", "json"))


def _target(command: argparse.ArgumentParser, default: str = "the active environment") -> None:
    command.add_argument(
        "target",
        nargs="?",
        metavar="TARGET",
        help="a prefix, virtual environment, interpreter, site-packages folder, root file system or image archive; "
        f"- reads an archive from standard input (default: {default})",
    )
    command.add_argument(
        "-r",
        "--requirement",
        dest="requirements",
        action="append",
        metavar="FILE",
        help="check a requirements file, pyproject.toml or lock file without installing it; - is standard input; "
        "may be repeated",
    )
    _python(command)


def _python(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--python", metavar="PATH", help="which Python of an image or root file system, by its path there"
    )


def _selection(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("selection").add_argument
    add("--package", dest="packages", action="append", metavar="DIST", help="make this distribution a root")
    add("--entry", dest="entries", action="append", metavar="MODULE", help="make this module a root")
    add("--source", dest="sources", action="append", metavar="DIR", help="make your own code a root")
    add("--all", action="store_true", help="make every distribution a root")
    add(
        "--with", dest="with_requirements", action="append", metavar="REQUIREMENT", help="as if this were pip-installed"
    )
    add("--extra", dest="extras", action="append", metavar="NAME", help="add this extra of a project file or lock")
    add("--all-extras", action="store_true", help="add every extra")
    add("--group", dest="groups", action="append", metavar="NAME", help="add this dependency group")
    add("--no-deps", action="store_true", help="take -r and --with as they are, and add no dependencies")
    add("--launch", metavar="COMMAND", help="check this command line, and let it set the roots")
    add("--launch-file", metavar="FILE", help="the same, for a shell script, a compose file or Kubernetes manifests")
    add("--service", metavar="NAME", help="check only this service, resource or container of the file")
    add("--model", metavar="DIR", help="where the launched model's config.json is")
    add("--gpu", metavar="NAME", help="check the CUDA code against this GPU, such as H100 or sm_90")
    add("--driver", metavar="VERSION", help="check it against this NVIDIA driver, such as 535.183.01")


def _resolution(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("target").add_argument
    add("--python-version", metavar="X.Y", help="the Python to resolve for, or to choose among several")
    add("--python-platform", metavar="TAG", help="the platform to resolve for, or to choose in a multi-platform image")
    add("--index-url", metavar="URL", help="instead of the index that pip and uv are configured with")
    add("--installer", choices=("pip", "uv"), help="whose choice of versions to imitate (default: by the settings)")
    add("--offline", action="store_true", help="use only the cache")
    add("--allow-build", action="store_true", help="build source distributions. This RUNS their code")
    add("--fetch-native", action="store_true", help="download binaries too, so that the native checks can run")


def _output(command: argparse.ArgumentParser, formats: Sequence[str]) -> argparse._ArgumentGroup:
    group = command.add_argument_group("output")
    group.add_argument("--format", type=str.lower, choices=formats, help="default: by the suffix of --output, or text")
    group.add_argument("-o", "--output", metavar="FILE", help="write the format here, and print the text report")
    _display(group)
    return group


def _display(group: argparse._ArgumentGroup) -> None:
    group.add_argument("-v", "--verbose", action="store_true", help="shorten nothing, and show each finding's id")
    group.add_argument("-q", "--quiet", action="store_true", help="show no progress, and no text beside --output")
    group.add_argument("--color", choices=("auto", "always", "never"), default="auto", help="auto obeys NO_COLOR")


def _gate(command: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = command.add_argument_group("findings")
    add = group.add_argument
    _fail_on(group)
    _fail_on_unchecked(group)
    add("--notes", action="store_true", help="also show what is guarded or optional")
    add("--baseline", metavar="FILE", help="fail only on findings that this file does not list")
    add("--update-baseline", action="store_true", help="write today's errors and warnings to the baseline")
    _settings(command)
    return group


def _fail_on(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--fail-on", choices=("error", "warning", "never"), help="the lowest level that exits 1 (default: error)"
    )


def _fail_on_unchecked(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--fail-on-unchecked",
        choices=("essential", "any", "never"),
        help="which things that could not be checked exit 2 (default: essential)",
    )


def _settings(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("settings")
    group.add_argument("--rules", action="append", metavar="DIR", help="add a folder of known-issue rules")
    choice = group.add_mutually_exclusive_group()
    choice.add_argument("--config", metavar="FILE", help="instead of the nearest depcheck.toml or pyproject.toml")
    choice.add_argument("--no-config", action="store_true", help="read no config")


def _running(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("running").add_argument
    add("--no-cache", action="store_true", help="neither read nor write the cache")
    add("--cache-dir", metavar="DIR", help="instead of DEPCHECK_CACHE_DIR or the user's cache folder")
    add("-j", "--jobs", type=_positive, metavar="N", help="processes to use (default: one for each core, up to 8)")


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 up, not {text!r}")
    return int(text)


def _report(text: str) -> tuple[str, str]:
    name, _, path = text.partition("=")
    if name.lower() not in FORMAT_NAMES or not path:
        raise argparse.ArgumentTypeError(f"must be FORMAT=FILE, with one of {', '.join(FORMAT_NAMES)}; not {text!r}")
    return name.lower(), path
