"""Bounds on untrusted input, each well above what real stacks bring."""

MEBIBYTE = 1024 * 1024

SOURCE_FILE_BYTES = 32 * MEBIBYTE
METADATA_FILE_BYTES = 64 * MEBIBYTE
LINK_DEPTH = 40
