"""A bake while it runs, here and on a server."""
import json
import shlex
import shutil
import subprocess

import bpy
import kit
from beambake import session, settings
from beambake.bake import Bake


class Running(kit.SceneTest):
    def setUp(self) -> None:
        super().setUp()
        kit.floor()
        kit.lamp("Lamp", "AREA", (0, 0, 2))

    def cancel_a_long_bake(self) -> None:
        kit.world((1, 1, 1), 1)
        for x in range(4):
            kit.box("Box", (x / 2, 0, 0.2), 0.3)
        chosen = self.scene.beambake
        chosen.texel_size, chosen.indirect_quality, chosen.bounces = 0.001, "high", 16
        bake = kit.press_bake()
        self.assertFalse(bpy.ops.beambake.bake.poll())
        kit.run_timer(until=lambda: bake.fraction > 0)
        self.assertIsNone(bake.status, bake.error)
        bpy.ops.beambake.cancel()
        self.assertEqual(kit.finish(bake).error, "cancelled")
        self.assertEqual([path.name for path in self.folder.iterdir() if path.is_dir()],
                         [self.result.name] if self.result.exists() else [])
        self.assertTrue(bpy.ops.beambake.bake.poll())

    def test_cancel(self) -> None:
        bake = kit.press_bake()
        bpy.ops.beambake.cancel()
        self.assertEqual((kit.finish(bake).stage, bake.error), ("export", "cancelled"))
        bake = kit.press_bake()
        self.save()
        bpy.ops.wm.open_mainfile(filepath=str(self.blend))
        self.assertEqual((bake.error, session.bake), ("cancelled", None))
        self.scene = bpy.context.scene
        self.cancel_a_long_bake()
        self.assertFalse(self.result.exists())

    def test_a_bake_has_succeeded_once_its_result_is_in_place(self) -> None:
        def expect(bake: Bake, *warnings: str) -> None:
            kit.finish(bake)
            self.assertEqual((bake.status, bake.error, bake.view), (0, "", None))
            self.assertEqual(tuple(warning.message.split(":")[0] for warning in bake.warnings), warnings)
            shutil.rmtree(self.result)

        bake = kit.press_bake()
        kit.run_timer(until=lambda: bake.stage == "view")
        assert bake._process
        bake._process.kill()
        expect(bake, "The result is baked, but cannot be shown")

        lingering = self.folder / "ends-when-cancelled"
        lingering.write_text(f'#!/bin/sh\ntrap "exit 0" TERM\n{shlex.quote(kit.PROGRAM)} "$@" || exit\n'
                             "while sleep 0.02; do :; done\n")
        lingering.chmod(0o700)
        settings.preferences().program = str(lingering)
        bake = kit.press_bake()
        kit.run_timer(until=(self.result / "manifest.json").exists)
        bpy.ops.beambake.cancel()
        expect(bake)

    def test_a_server_bakes_the_same_and_its_job_is_cancelled(self) -> None:
        def job_states() -> list[str]:
            printed = subprocess.check_output([kit.PROGRAM, "jobs", "--json", "--server", kit.SERVER])
            return [job["state"] for job in json.loads(printed)["jobs"]]

        self.bake()
        local = self.manifest()
        self.assertEqual(job_states(), [])
        settings.preferences().server = kit.SERVER
        if hasattr(bpy.app, "online_access"):  # from Blender 4.2 on
            with self.assertRaisesRegex(RuntimeError, "allow online access"):
                self.bake()
            bpy.context.preferences.system.use_online_access = True
        self.bake()
        self.assertEqual((self.manifest(), job_states()), (local, ["done"]))
        bpy.ops.beambake.hide()
        self.cancel_a_long_bake()
        self.assertEqual((self.manifest(), job_states()), (local, ["cancelled", "done"]))
