"""Installs the add-on as a user would, and runs one module of checks. addon_test.c starts it in Blender."""
import sys
import unittest
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
module, build = sys.argv[-3], Path(sys.argv[-2]).resolve()

bpy.ops.preferences.addon_install(filepath=str(build / "beambake-blender.zip"))
bpy.ops.preferences.addon_enable(module="beambake")
bpy.context.preferences.addons["beambake"].preferences.program = str(build / "beambake")

outcome = unittest.TextTestRunner(verbosity=2).run(unittest.defaultTestLoader.loadTestsFromName(module))
bpy.ops.preferences.addon_disable(module="beambake")
sys.exit(0 if outcome.wasSuccessful() and outcome.testsRun else 1)
