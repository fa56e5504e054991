"""`missing-module`: what the launch command selects has lost its file, or needs a package that is not installed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from depcheck.checks.context import Context
from depcheck.checks.refusals import finding
from depcheck.model import Finding, Package
from depcheck.settings.package_rules import package_rules


def check(context: Context) -> Iterator[Finding]:
    for refusal in context.launch.refusals if context.launch else ():
        if refusal.cause == "needs-module" and (module := refusal.what):
            option = " ".join(filter(None, (refusal.subject, refusal.value)))
            name = package_rules().distribution_of(module)
            message = f"{refusal.engine} needs {module} for {option}, and it is not installed"
            found = finding("missing-module", refusal, message, None, (f"pip install {name}",) if name else ())
            yield replace(found, importer=refusal.engine, provider=Package(name) if name else None, module=module)
        elif refusal.cause == "module-gone":
            engine, module = refusal.engine, refusal.subject
            message = f"{engine} loads the {refusal.what} from {module}, and that module is gone"
            pin = f"{engine.name}=={engine.version}" if engine.version else engine.name
            found = finding(
                "missing-module", refusal, message, None, (f"pip install --force-reinstall --no-deps {pin}",)
            )
            yield replace(
                found, importer=engine, module=module, raises=f"ModuleNotFoundError: No module named '{module}'"
            )
