"""Bakes from a build script, whether or not the add-on is installed:

    blender -b level.blend -P script.py -- -o out
"""
import importlib
import sys
import traceback
from pathlib import Path

if __name__ == "__main__":
    package = Path(__file__).resolve().parent
    sys.path.insert(0, str(package.parent))
    try:
        status = importlib.import_module(f"{package.name}.batch").main()
    except Exception:  # Blender would exit with 0.
        traceback.print_exc()
        status = 1
    sys.exit(status)
