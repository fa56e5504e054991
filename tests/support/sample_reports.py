"""Reports and plans that fill every field, and their twins in which every text is hostile."""

import dataclasses
import json

import jsonschema

from depcheck.model import (
    Change,
    Confirmation,
    Coverage,
    Finding,
    Impact,
    Location,
    Package,
    Report,
    Stale,
    Suppressed,
    Target,
    Unchecked,
    WhatIf,
)
from depcheck.repair.plan import LineEdit, NameHistory, Plan, Rejection, ReleaseRange, Violation
from support.command import depcheck

TARGET = Target(kind="conda", path="/opt/conda", python="3.12.3", platform="linux x86_64", roots=("app",))
ERROR = Finding(
    rule="missing-name",
    severity="error",
    when="first-use",
    message="app 1.0 needs lib.gone, which lib 2.0 does not have",
    importer=Package("app", "1.0"),
    provider=Package("lib", "2.0"),
    module="lib",
    symbol="gone",
    file="app/tools.py",
    line=12,
    chain=(Location("app/server.py", 178, "answer"),),
    source="from lib import kept, gone",
    raises="ImportError: cannot import name 'gone' from 'lib'",
    declared="app requires lib<2",
)
WARNING = Finding(
    rule="missing-attribute",
    severity="warning",
    when="startup",
    message="plot 3.1 reads arrays.float_, which arrays 2.0 does not have",
    importer=Package("plot", "3.1"),
    provider=Package("arrays", "2.0"),
    module="arrays",
    symbol="float_",
    file="plot/axes.py",
    line=7,
    function="scale",
    reason="its callers may guard it",
    hints=("it is arrays.float64 now",),
    origin="requirements.txt:3",
    impact=Impact(modules=("plot.axes",), scripts=("plot-cli",), entry_points=("viewers:plot",)),
    confirmation=Confirmation("confirmed", "the name is absent"),
)
NOTE = Finding(rule="missing-module", severity="note", message="app can use turbo", module="turbo", file="app/fast.py")
FULL = Report(
    target=dataclasses.replace(TARGET, launch="app serve", notices=("took the first Python",), search_path=("/site",)),
    findings=(ERROR, WARNING, NOTE),
    unchecked=(Unchecked("app/blob.py", "it cannot be parsed"),),
    coverage=Coverage(distributions=4, source_files=1200, modules_reached=30, names_checked=9, names_unknown=1),
    what_if=WhatIf((Change("lib", "1.0", "2.0"),), (dataclasses.replace(ERROR, message="old fault"),), (ERROR.id,)),
    suppressed=(Suppressed(dataclasses.replace(ERROR, symbol="known"), "ignore", "we never call it"),),
    stale=(Stale("baseline", "missing-name lib.older"), Stale("unused-ignore", "rule = native-abi matches nothing")),
)
PLAN = Plan(
    target=TARGET,
    changes=(Change("lib", "2.0", "1.9"), Change("extra", None, "0.1"), Change("intruder", "3", None)),
    command="/opt/conda/bin/python -m pip install --no-deps lib==1.9 extra==0.1",
    fixed=(ERROR,),
    remaining=(WARNING,),
    violates=(Violation(Package("other", "1"), "lib>=2", Package("lib", "1.9"), new=True),),
    rejected=(Rejection("lib", "2.1", "needs ffi>=2; app pins 1"),),
    edits=(LineEdit("requirements.txt", 3, "lib==2.0", "lib==1.9"),),
    advice=("plot needs a newer image",),
    gave_up="stopped after 40 candidates",
    unchecked=FULL.unchecked,
)
HISTORY = NameHistory(
    distribution="lib",
    name="lib.gone",
    python="3.12",
    platform="linux x86_64",
    ranges=(
        ReleaseRange("missing", ("0.1", "0.2")),
        ReleaseRange("present", ("1.0",)),
        ReleaseRange("missing", ("2.0",)),
    ),
    skipped=(Rejection("lib", "1.1", "yanked"),),
)

HOSTILE = (
    "\x1b[31m\x1b]0;title\x07\x9b\x00\x7f\u202e\udcff\r\n::error::forged\n ::stop-commands::x ##[error]forged "
    "</script><img src=x onerror=alert(1)>\"'&]]>[bold red]{0}[link](https://example.invalid) %0A,\u4e2d"
)
_ENUMERATED = {"rule", "severity", "when", "verdict", "by", "kind", "status", "introduced"}


def hostile(value):
    """The same value, with HOSTILE after every free text in it."""
    if isinstance(value, str):
        return value + HOSTILE
    if isinstance(value, tuple):
        return tuple(map(hostile, value))
    if dataclasses.is_dataclass(value):
        return dataclasses.replace(value, **{k: hostile(v) for k, v in vars(value).items() if k not in _ENUMERATED})
    return value


def assert_fits_schema(document, kind):
    """Stricter than the published schema, which leaves room for later keys: each key must be described."""

    def closed(node):
        return {**node, "additionalProperties": False} if "required" in node else node

    schema = json.loads(depcheck("schema").out, object_hook=closed)
    jsonschema.Draft202012Validator.check_schema(schema)
    jsonschema.validate(document, {**schema, "oneOf": [{"$ref": f"#/$defs/{kind}"}]})
    jsonschema.validate(document, schema)
