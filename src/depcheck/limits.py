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
INDEX_PAGE_BYTES = 64 * MEBIBYTE
WHEEL_BYTES = 8192 * MEBIBYTE
WHEEL_DIRECTORY_BYTES = 32 * MEBIBYTE  # a zip's list of members
WHEEL_SOURCES_BYTES = 1024 * MEBIBYTE  # one wheel's or sdist's Python sources and metadata, expanded
WHEEL_BINARY_BYTES = 4096 * MEBIBYTE  # one member, expanded
SDIST_BYTES = 512 * MEBIBYTE
SDIST_EXPANDED_BYTES = 2048 * MEBIBYTE
SDIST_MEMBERS = 200_000
REQUIREMENTS_DEPTH = 32  # nested `-r` and `-c`
REQUIREMENTS_LINES = 20_000
DOWNLOAD_CACHE_BYTES = 8192 * MEBIBYTE
PATH_STEPS = 512
ZIPPED_EGG_BYTES = 128 * MEBIBYTE
ZIPPED_EGGS_BYTES = 512 * MEBIBYTE  # of all on one search path
ZIPPED_EGGS = 200
SEARCHED_FOLDERS = 200_000

EXPRESSION_BYTES = MEBIBYTE // 4  # a longer expression has no known value
LOWERED_SOURCE_BYTES = 2 * MEBIBYTE  # libcst needs about a thousand bytes of memory for each byte
LOWERED_NESTING = 1000
RECURSION_DEPTH = 100_000
STACK_BYTES = 512 * MEBIBYTE
DEFAULT_WORKERS = 8  # more would only wait for the process that links
CACHE_BYTES = 1024 * MEBIBYTE
CLOCK_GRAIN_NS = 50_000_000  # two writes this close may leave a file with the same times
CONFIRM_SECONDS = 180  # for one child of --confirm; importing a large engine with no bytecode takes a minute

GIBIBYTE = 1024 * MEBIBYTE
IMAGE_MEMBERS = 2_000_000  # of all layers together
IMAGE_NAMES_BYTES = 384 * MEBIBYTE
IMAGE_HEADER_BYTES = MEBIBYTE  # one member's extended header
IMAGE_MANIFEST_BYTES = 16 * MEBIBYTE
IMAGE_MANIFESTS = 1000
IMAGE_LAYERS = 1000
IMAGE_BLOBS = 20_000
IMAGE_EXPANSION_RATIO = 100
IMAGE_EXPANSION_ALLOWANCE = 8 * GIBIBYTE  # what may expand beyond that ratio
IMAGE_KEPT_BYTES = 8 * GIBIBYTE
IMAGE_BINARY_BYTES = 4 * GIBIBYTE
IMAGE_BINARY_TABLES_BYTES = 256 * MEBIBYTE
