"""Find what will break in a Python environment, without running any of it."""

# Nothing is imported here, not even `typing`: `python -m depcheck` runs this file with the working folder first on
# sys.path, and that folder may be the target.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from depcheck.api import diff, fix, scan, why
    from depcheck.errors import CannotCheck
    from depcheck.model import Finding, Report
else:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__


__all__ = ["CannotCheck", "Finding", "Report", "diff", "fix", "scan", "why"]
_HOMES = {
    "CannotCheck": "errors",
    "Finding": "model",
    "Report": "model",
    "diff": "api",
    "fix": "api",
    "scan": "api",
    "why": "api",
}
