"""The arm and a ghost of its target in MuJoCo's viewer. The window has its own process, so it delays no loop."""

import os
import select
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

import numpy as np

from so101_description import Array, So101Error

_FRAME = 1 / 30  # s
_FRAME_BYTES = 2 * 6 * 8  # a pose and a target; a pipe passes so few whole
_GHOST = (0.2, 0.6, 1.0, 0.35)


class Viewer:
    """Opens the window. If the user closes it, `show` does nothing."""

    def __init__(self) -> None:
        if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            raise So101Error("the viewer needs a display, and DISPLAY is not set")
        python = Path(sys.executable).with_name("mjpython") if sys.platform == "darwin" else sys.executable
        self._window = subprocess.Popen([python, "-m", __name__], stdin=subprocess.PIPE, start_new_session=True)
        assert self._window.stdin is not None
        self._pipe, self._shown_at = self._window.stdin, -np.inf
        os.set_blocking(self._pipe.fileno(), False)

    def show(self, q: Array, target: Array) -> None:
        """Never blocks. A NaN leaves that joint where it was."""
        if (now := time.monotonic()) - self._shown_at >= _FRAME:
            self._shown_at = now
            with suppress(BlockingIOError, BrokenPipeError):
                os.write(self._pipe.fileno(), np.array([q, target], dtype=float).tobytes())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pipe.close()
        self._window.terminate()
        self._window.wait()


def _show_frames() -> None:
    """Draws what comes on standard input, until that or the window closes."""
    import mujoco
    import mujoco.viewer

    from so101_driver.sim.links import link_spec

    spec = link_spec()
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0.5, 0.5, 0.01], rgba=[0.5, 0.5, 0.5, 1])
    spec.worldbody.add_light(pos=[0.3, -0.5, 1.5], dir=[-0.1, 0.3, -1], castshadow=False)
    model = spec.compile()
    arm, ghost = mujoco.MjData(model), mujoco.MjData(model)
    with mujoco.viewer.launch_passive(model, arm, show_left_ui=False, show_right_ui=False) as window:
        window.cam.lookat, window.cam.distance = [0.15, 0.0, 0.15], 0.8
        window.cam.azimuth, window.cam.elevation = 120, -20
        while window.is_running():
            if not select.select([sys.stdin], [], [], 0.2)[0]:
                continue
            if not (frames := os.read(sys.stdin.fileno(), 1000 * _FRAME_BYTES)):
                return
            with window.lock():
                for data, pose in zip((arm, ghost), np.frombuffer(frames[-_FRAME_BYTES:]).reshape(2, 6), strict=True):
                    np.copyto(data.qpos, pose, where=np.isfinite(pose))
                    mujoco.mj_kinematics(model, data)
                scene = window.user_scn
                scene.ngeom = 0
                mujoco.mjv_addGeoms(
                    model, ghost, window.opt, mujoco.MjvPerturb(), mujoco.mjtCatBit.mjCAT_DYNAMIC, scene
                )
                for geom in scene.geoms[: scene.ngeom]:
                    geom.rgba, geom.matid, geom.transparent = _GHOST, -1, 1
                    geom.size[:] *= 0.95  # so that it hides inside an arm that is on target
            window.sync()


if __name__ == "__main__":
    _show_frames()
