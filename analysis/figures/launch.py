"""Runs one module of this package as a program: `launch.py plot --scene ...`."""

import importlib
import sys
from pathlib import Path

if __name__ == "__main__":
    package = Path(__file__).parent
    sys.path.insert(0, str(package.parent))
    importlib.import_module(f"{package.name}.{sys.argv.pop(1)}").main()
