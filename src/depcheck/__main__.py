"""`python -m depcheck`."""

import os
import sys

if __name__ == "__main__":
    # -m puts the working folder first on the path, where a scanned module could stand in for one that we import.
    # It stays if depcheck itself is installed there.
    first, ours = sys.path[0], os.path.dirname(os.path.dirname(__file__))
    if first != ours and os.path.isdir(first) and os.path.samefile(first, "."):
        del sys.path[0]

    from depcheck.cli import main

    raise SystemExit(main())
