"""Write small versions of the files that the manual's examples expect the reader to have."""

from pathlib import Path

import cv2
import dv_processing
import numpy as np
import scipy.io

from tests.calibration import true_rig
from tests.carla_server import write_launcher
from tests.exchange import videos
from tests.exchange.files import EPOCH_US, aedat4_config, fill_aedat4, sample, write_aedat4
from tests.lfgen_models.epit.light_fields import plane
from tests.worlds.streets.roads.opendrive.test_planner import document, road


def write_user_files():
    """Write them into the working folder."""
    for folder in ("towns", "carla", "my-light-field", "datasets/mine/training", "datasets/mine/test"):
        Path(folder).mkdir(parents=True)
    Path("towns/Town03.xodr").write_text(document(road()))
    write_launcher("carla", maps="Town05", pictures="ready")

    field = plane(0, views=3, height=48, width=64)
    for u, v in np.ndindex(3, 3):
        cv2.imwrite(f"my-light-field/view_{u}_{v}.png", field[u, v])
    for number, split in enumerate(("training", "test")):
        scipy.io.savemat(f"datasets/mine/{split}/wall{number}.mat", {"LF": plane(number, height=128, width=128) / 255})

    videos.write_folder(Path("my-frames"), videos.noise_frames(3))
    for name in ("walk", "u0_v0", "u0_v1", "u1_v0", "u1_v1"):
        videos.write_video(f"{name}.mp4", [np.full((24, 32), grey, np.uint8) for grey in (60, 140)], codec="libx264")
    write_aedat4("walk.aedat4", sample())

    cameras = true_rig.make_rig([(0, 0), (0, 1), (1, 0), (1, 1)])
    true_rig.write_chain(Path("camchain.yaml"), true_rig.chain_of(cameras))
    for number in range(4):
        _record(f"cam{number}.aedat4", number)
    for number, camera in enumerate(cameras[:2]):
        poses = enumerate(true_rig.board_poses(7))
        _record(f"board{number}.aedat4", number, [(EPOCH_US + 10_000 * n, camera.see_board(*at)) for n, at in poses])


def _record(name, seed, frames=()):
    writer = dv_processing.io.MonoCameraWriter(name, aedat4_config(f"DAVIS_{seed}", true_rig.SIZE))
    fill_aedat4(writer, sample(seed=seed), frames)
