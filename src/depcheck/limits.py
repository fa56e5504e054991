"""Bounds on untrusted input, each well above what real stacks bring."""

MEBIBYTE = 1024 * 1024

SOURCE_FILE_BYTES = 32 * MEBIBYTE
METADATA_FILE_BYTES = 64 * MEBIBYTE
LINK_DEPTH = 40
ELF_TABLE_BYTES = 256 * MEBIBYTE  # one symbol, hash, string or relocation table
ELF_ENTRIES = 4096  # program headers, sections, dynamic entries or versions of one binary
ELF_IMPORTS = 200_000  # symbols that one binary takes from others
ELF_NAME_BYTES = 64 * 1024
ELF_DATA_BYTES = 32 * MEBIBYTE  # constant data that is searched for names
REQUIREMENT_CHARACTERS = 8192
INTERPRETER_BYTES = 256 * MEBIBYTE
