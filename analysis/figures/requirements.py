"""Exits with a short message unless this Python can run the figure scripts."""

import importlib.util
import sys

if __name__ == "__main__":
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit("it is older than Python 3.10")
    missing = [name for name in ("matplotlib", "h5py") if importlib.util.find_spec(name) is None]
    if missing:
        sys.exit("it lacks " + " and ".join(missing))
