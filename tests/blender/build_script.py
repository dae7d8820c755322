"""script.py, run as a build would run it: by a Blender in which the add-on is not enabled."""
import subprocess
from pathlib import Path

import beambake
import bpy
import kit

SCRIPT = Path(beambake.__file__).with_name("script.py")


class BuildScript(kit.SceneTest):
    def expect(self, status: int, text: str, blend: Path | None, *arguments: str) -> None:
        run = subprocess.run([bpy.app.binary_path, "-b", *([blend] if blend else []), "-P", SCRIPT, "--",
                              "--program", kit.PROGRAM, *arguments],
                             cwd=self.folder, capture_output=True, encoding="utf-8")
        self.assertEqual(run.returncode, status, run.stderr)
        self.assertIn(text, run.stderr + run.stdout)

    def test_a_blend_file_is_baked_with_its_settings_and_the_flags(self) -> None:
        kit.floor()
        kit.world((1, 1, 1), 2)
        self.scene.beambake.bounces = 1
        self.save()
        on_disk = self.blend.read_bytes()
        self.expect(0, "Baked into", self.blend, "--texel-size", "0.25")
        used = self.manifest()["settings"]
        self.assertEqual((used["bounces"], used["texel_size"], used["sky"]), (1, 0.25, [2, 2, 2]))
        self.assertEqual(self.blend.read_bytes(), on_disk)

    def test_failures_have_the_commands_exit_status(self) -> None:
        self.expect(3, "no triangles", self.blend)
        kit.floor()
        self.save()
        self.expect(5, "warning: ", self.blend, "--strict")
        self.expect(2, "name a .blend file", None)
        self.expect(1, "absent.blend", self.folder / "absent.blend")
        (self.folder / "bad.fbx").write_text("not a model")
        self.expect(3, "cannot import", None, "--import", "bad.fbx", "-o", "out")
        self.assertFalse(self.result.exists())

    def test_fbx_and_obj(self) -> None:
        kit.floor("Étage")
        kit.lamp("Lamp", "POINT", (0, 0, 2))
        bpy.ops.export_scene.fbx(filepath=str(self.folder / "l'étage 1.FBX"))
        bpy.ops.wm.obj_export(filepath=str(self.folder / "l'étage 1.obj"))
        self.result = self.folder / "out é"
        for name, flags in (("l'étage 1.FBX", ["--bounces=0"]), ("l'étage 1.obj", ["--sun=0,45,100"])):
            self.expect(0, "Baked into", None, "--import", name, "-o", "out é", "--texel-size=0.1",
                        "--strict", *flags)
            manifest, nodes = self.manifest(), self.document()["nodes"]
            self.assertEqual([nodes[surface["node"]]["name"] for surface in manifest["surfaces"]][0], "Étage")
            self.assertEqual(len(manifest["lights"]), 1)
