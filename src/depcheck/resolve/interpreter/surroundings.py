"""Models of what code asks about its surroundings: the interpreter, the platform, and what is installed."""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from depcheck.facts.literal_imports import absolute_name
from depcheck.facts.model import END
from depcheck.model import STDLIB
from depcheck.modules import stdlib
from depcheck.modules.module import Module
from depcheck.resolve.interpreter import builtin_functions
from depcheck.resolve.interpreter.builtin_functions import BUILTINS, comparison
from depcheck.resolve.interpreter.operations import VersionText
from depcheck.resolve.interpreter.records import named_tuple
from depcheck.resolve.values import (
    ENVIRONMENT,
    OPAQUE,
    ClassValue,
    ExceptionClass,
    FunctionValue,
    ModuleValue,
    Native,
    Partial,
    Raised,
    Record,
    Value,
    builtin_lineage,
    lineage_of,
    raised,
    unknown_named,
)

if TYPE_CHECKING:
    from depcheck.resolve.interpreter.calls import Machine
    from depcheck.resolve.linker import Linker

_NOT_INSTALLED = ("PackageNotFoundError", *lineage_of("ModuleNotFoundError"))
_NO_DISTRIBUTION = ("DistributionNotFound", "ResolutionError", *lineage_of("Exception"))
_METADATA_MODULES = ("importlib.metadata", "importlib_metadata")
_GONE_FROM_PYTHON_3 = ("unicode", "basestring", "long", "xrange", "unichr", "raw_input", "StandardError")
_TEXT_VERSIONS = ("LooseVersion", "StrictVersion", "NumpyVersion")
_VERSION_FACTS = ("sys.version_info", "sys.version", "sys.hexversion")
_ORDERINGS = {"lt": ast.Lt, "le": ast.LtE, "eq": ast.Eq, "ne": ast.NotEq, "ge": ast.GtE, "gt": ast.Gt}


class _VersionInfo(NamedTuple):
    major: int
    minor: int
    micro: int
    releaselevel: str = "final"
    serial: int = 0


def _version(text: Value) -> Value:
    return Version(str(text)) if isinstance(text, str | Version) else OPAQUE


class Surroundings:
    def __init__(self, linker: Linker) -> None:
        self._linker = linker

    def implicit(self, machine: Machine, module: Module, name: str) -> Value:
        """A name that no statement binds."""
        if name == "__name__":
            return module.name
        if name == "__package__":
            return module.name if module.locations else module.name.rpartition(".")[0]
        if name == "__spec__":
            return Record({"name": module.name, "parent": self.implicit(machine, module, "__package__")})
        if name == "globals":
            return Native(lambda: self.namespace(module))
        if name in _GONE_FROM_PYTHON_3:
            raise raised("NameError", f"name {name!r} is not defined")
        machine.trace.risks += not hasattr(builtins, name)
        lineage = builtin_lineage(name)
        return ExceptionClass(lineage) if lineage else BUILTINS.get(name, unknown_named(name))

    def attribute(self, machine: Machine, module: str, name: str) -> Value:
        """None for what is not modelled, or does not exist in the target."""
        dotted = f"{'importlib.metadata' if module in _METADATA_MODULES else module}.{name}"
        if dotted in _VERSION_FACTS:
            machine.trace.versions.append(STDLIB)
        return self._models.get(dotted)

    def known(self, value: Value) -> Value:
        """Version classes are copied into many packages, and all order versions alike."""
        if not isinstance(value, ClassValue | FunctionValue):
            return value
        name, module = value.name, value.frame.module.name
        if isinstance(value, ClassValue) and name.endswith("Version") and "version" in module.rpartition(".")[2]:
            if name in _TEXT_VERSIONS or any(base.name == "str" for base in value.binding.bases):
                return Native(lambda text: VersionText(text) if isinstance(text, str) else OPAQUE)
            return Native(_version) if name == "Version" else value
        for ending, model in (
            ("version.parse", _version),
            ("specifiers.SpecifierSet", SpecifierSet),
            ("requirements.Requirement", Requirement),
        ):
            if f"{module}.{name}".endswith(f"packaging.{ending}"):
                return Native(model)
        return value

    @cached_property
    def _models(self) -> dict[str, Value]:
        python = self._linker.environment.python
        markers = python.markers
        info = _VersionInfo(*python.version, python.micro or 0)
        variable = Native(_environment_variable, False, True)
        modules: dict[str, Callable[..., Value]] = {"__contains__": self._is_loaded, "__getitem__": self._loaded}
        modules["get"] = lambda name, default=None: default if self._is_loaded(name) is False else ENVIRONMENT
        ignored = Native(lambda *given, **named: None, True)
        return {
            "sys.version_info": info,
            "sys.version": f"{markers['python_full_version']} (main)",
            "sys.hexversion": info.major << 24 | info.minor << 16 | info.micro << 8 | 0xF0,
            "sys.platform": python.platform,
            "sys.maxsize": 2**63 - 1 if "64" in python.machine else ENVIRONMENT,
            "sys.implementation": Record({"name": "cpython", "version": info}),
            "sys.builtin_module_names": Record({"__contains__": Native(self._is_built_in)}),
            "sys.modules": Record({name: Native(method) for name, method in modules.items()}),
            "sys.exit": Native(_exit, True),
            "os.name": markers["os_name"],
            "os.getenv": variable,
            "os.environ": Record({"get": variable, "__contains__": Native(_has_variable, False, True)}),
            "platform.system": Native(lambda: markers["platform_system"]),
            "platform.machine": Native(lambda: python.machine),
            "platform.python_implementation": Native(lambda: "CPython"),
            "platform.python_version": Native(lambda: markers["python_full_version"]),
            "platform.python_version_tuple": Native(lambda: tuple(map(str, info[:3]))),
            "importlib.import_module": Native(_import_module, True, True),
            "importlib.util.find_spec": Native(self._find_spec, False, True),
            "importlib.find_loader": None if python.version >= (3, 12) else Native(self._find_spec, False, True),
            "pkgutil.find_loader": None if python.version >= (3, 14) else Native(self._find_spec, False, True),
            "importlib.metadata.version": Native(
                lambda machine, name: self._distribution(machine, name).attributes["version"], False, True
            ),
            "importlib.metadata.distribution": Native(self._distribution, False, True),
            "importlib.metadata.metadata": Native(self._distribution, False, True),
            "importlib.metadata.PackageNotFoundError": ExceptionClass(_NOT_INSTALLED),
            "importlib.metadata.packages_distributions": Native(
                lambda: Record({"__getitem__": Native(self._owners), "get": Native(self._owners)})
            ),
            "pkg_resources.get_distribution": Native(
                lambda machine, name: self._distribution(machine, name, _NO_DISTRIBUTION), False, True
            ),
            "pkg_resources.parse_version": Native(_version),
            "typing.TYPE_CHECKING": False,
            "typing.cast": Native(lambda kind, value: value, True),
            "functools.partial": Native(lambda callee, *given, **named: Partial(callee, given, named), True),
            "collections.namedtuple": Native(named_tuple),
            "collections.OrderedDict": BUILTINS["dict"],
            "types.MappingProxyType": BUILTINS["dict"],
            "warnings.warn": ignored,
            "re.escape": Native(re.escape),
            "re.compile": Native(builtin_functions.compiled_pattern),
            **{f"re.{name}": builtin_functions.pattern_method(name) for name in builtin_functions.PATTERN_METHODS},
            **{f"operator.{name}": comparison(kind()) for name, kind in _ORDERINGS.items()},
        }

    def namespace(self, module: Module) -> Record:
        linker = self._linker

        def has(name: str) -> Value:
            is_bound = linker.names.find(linker.sources.frame(module), name, 0, END).status != "missing"
            is_written = linker.writes.lookup(module, name) or linker.patches.replaces(module.name, name)
            return OPAQUE if is_bound or is_written else False

        def get(name: str, default: Value = None) -> Value:
            return default if has(name) is False else OPAQUE

        def item(name: str) -> Value:
            if has(name) is False:
                raise KeyError(name)
            return linker.evaluator.name(linker.sources.frame(module), name)

        return Record({"__contains__": Native(has), "get": Native(get), "__getitem__": Native(item)})

    def _is_built_in(self, name: str) -> Value:
        python = self._linker.environment.python
        if name in ("posix", "nt"):
            return not stdlib.is_for_another_platform(name, python.platform)
        return OPAQUE if stdlib.is_standard(name) else False

    def _is_loaded(self, name: str) -> Value:
        return False if self._linker.modules.status(name).status == "missing" else ENVIRONMENT

    def _loaded(self, name: str) -> Value:
        return ModuleValue(name) if self._linker.finder.find(name) else OPAQUE

    def _find_spec(self, machine: Machine, name: Value, package: Value = None) -> Value:
        if not isinstance(name, str) or name.startswith("."):
            return ENVIRONMENT
        if parent := name.rpartition(".")[0]:
            machine.import_module(parent, None)
        answer = self._linker.modules.status(name)
        module = self._linker.finder.find(name)
        if answer.status == "missing" or (module and module.kind == "foreign"):
            machine.trace.absent()
            return None
        if module is None:
            return ENVIRONMENT
        path = Record({})  # with no text, so that no result depends on where the environment lies
        origin, locations = None if module.kind == "namespace" else path, [path] * len(module.locations) or None
        return Record({"name": name, "origin": origin, "loader": Record({}), "submodule_search_locations": locations})

    def _distribution(self, machine: Machine, name: str, absent: tuple[str, ...] = _NOT_INSTALLED) -> Record:
        distribution = self._linker.environment.distribution(name)
        if distribution is None:
            machine.trace.absent()
            raise Raised(absent, f"No package metadata was found for {name}")
        machine.trace.read_version(distribution.name)
        version = distribution.version if distribution.version[:1].isdigit() else ENVIRONMENT
        fields: dict[str, Value] = {"Version": version, "version": version, "Name": distribution.name}
        return Record({"version": version, "metadata": Record({}, fields)}, fields)

    def _owners(self, name: str, default: Value = OPAQUE) -> Value:
        module = self._linker.finder.find(name)
        return [module.owner.name] if module and module.owner else default


def _environment_variable(machine: Machine, key: Value, default: Value = None) -> Value:
    machine.trace.asks_variables = True
    if not (machine.by_default and isinstance(key, str)) or machine.linker.patches.may_set_variable(key):
        return ENVIRONMENT
    return machine.linker.variables.get(key, default)


def _has_variable(machine: Machine, key: Value) -> Value:
    value = _environment_variable(machine, key)
    return value if value is ENVIRONMENT else value is not None


def _exit(*given: Value) -> None:
    raise raised("SystemExit", given[0] if given and isinstance(given[0], str) else "")


def _import_module(machine: Machine, name: Value, package: Value = None) -> Value:
    if isinstance(name, str) and name.startswith(".") and isinstance(package, str):
        name = absolute_name(name.lstrip("."), len(name) - len(name.lstrip(".")), package)
    if not isinstance(name, str) or name.startswith("."):
        machine.risk()
        return OPAQUE
    return machine.import_module(name, None)
