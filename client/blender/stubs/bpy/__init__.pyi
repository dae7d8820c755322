# Blender ships no types. These let mypy check the add-on's own code, and take Blender's on trust.
from typing import Any

from . import types as types

app: Any
context: Any
data: Any
ops: Any
path: Any
props: Any
utils: Any
