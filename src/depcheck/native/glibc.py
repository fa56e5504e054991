"""What differs between releases of glibc's loader, read from the target's own. All is false for any other C library."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property

from depcheck.facts.elf_reader import MalformedBinary
from depcheck.native.binaries import Binaries, Binary

_ASSERTION = b"_dl_name_match_p (version->filename, map)"


class Glibc:
    def __init__(self, binaries: Binaries, at_start: Sequence[Binary], variables: Mapping[str, str]) -> None:
        """`at_start` are the interpreter and the libraries that are loaded with it."""
        self._binaries, self._at_start, self._variables = binaries, at_start, variables
        libraries = (binary.elf for binary in at_start if binary.elf and binary.elf.soname == "libc.so.6")
        self._versions = {version for elf in libraries for version in elf.defined_versions.values()}

    @property
    def searches_old_cpu_folders(self) -> bool:
        """Such as `tls/` and `x86_64/`. Release 2.37 dropped them, and 2.38 is the next with a version of its own."""
        return bool(self._versions) and "GLIBC_2.38" not in self._versions

    @property
    def refuses_executable_stack(self) -> bool:
        """Since 2.41, `dlopen` does not make the stack executable. It must be so from the start."""
        is_forced = "glibc.rtld.execstack=2" in self._variables.get("GLIBC_TUNABLES", "").split(":")
        is_executable = is_forced or any(one.elf and one.elf.needs_executable_stack for one in self._at_start)
        return "GLIBC_2.41" in self._versions and not is_executable

    @cached_property
    def aborts_without_versions(self) -> bool:
        """Older loaders assert that a library has the versions that it was linked with. The text is in their data."""
        from depcheck.facts.elf_headers import data_sections

        for binary in self._at_start:
            if binary.elf and binary.elf.is_glibc_loader:
                with suppress(MalformedBinary), self._binaries.reading(binary) as (reader, _):
                    return any(_ASSERTION in reader.at(*span) for span in data_sections(reader) or ())
        return False
