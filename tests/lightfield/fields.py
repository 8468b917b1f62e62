"""Made-up light fields whose disparity is known, and the files that people keep them in."""

import pickle

import cv2
import numpy as np

from simgen.cli import main
from simgen.dataset.format import layout
from simgen.dataset.format.manifest import write_manifest, write_plan
from simgen.lightfield import LightField, Reading, find_scenes
from tests.dataset import clips


def plane(rows=5, cols=5, height=40, width=48, disparity=1, seed=0):
    """uint8 views of a textured plane: a point lies ``disparity`` pixels further left in the next column."""
    reach = abs(disparity) * max(rows, cols)
    noise = np.random.default_rng(seed).random((height + 2 * reach, width + 2 * reach, 3), np.float32)
    texture = cv2.normalize(cv2.GaussianBlur(noise, (0, 0), 1.2), None, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)
    tops, lefts = (reach + disparity * (np.arange(side) - side // 2) for side in (rows, cols))
    return np.array([[texture[top : top + height, left : left + width] for left in lefts] for top in tops])


def measured_disparity(views):
    """Along the columns and along the rows, by optical flow from the central view to its neighbours."""
    u, v = views.shape[0] // 2, views.shape[1] // 2
    grey = [cv2.cvtColor(np.float32(views[at]), cv2.COLOR_RGB2GRAY) for at in ((u, v), (u, v + 1), (u + 1, v))]
    centre, right, below = (np.uint8(image * (1 if views.dtype == np.uint8 else 255)) for image in grey)
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    return -flow.calc(centre, right, None)[..., 0], -flow.calc(centre, below, None)[..., 1]


def write_views(folder, views, name="view_{u:02}_{v:02}.png", first=0):
    folder.mkdir(parents=True, exist_ok=True)
    for u, v in np.ndindex(views.shape[:2]):
        path = folder / name.format(u=u + first, v=v + first, n=u * views.shape[1] + v + first)
        cv2.imwrite(str(path), views[u, v][..., ::-1])
    return folder


def write_hci(folder, views, disparity):
    write_views(folder, views, "input_Cam{n:03}.png")
    (folder / "parameters.cfg").write_text(
        f"[extrinsics]\nnum_cams_x = {views.shape[1]}\nnum_cams_y = {views.shape[0]}\n"
        "[meta]\ncategory = training\nauthors = 100% made up\ncontact = contact@lightfield-analysis.net\n"
    )
    header = f"Pf\n{disparity.shape[1]} {len(disparity)}\n-1\n".encode()
    (folder / "gt_disp_lowres.pfm").write_bytes(header + disparity[::-1].astype("<f4").tobytes())
    return folder


def write_npy(path, views):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path, views)
    return path


def write_drives(root, disparity=3, labels=True, seed=0):
    """A data set with a train and a test clip of 3x3 views, each with events and two key frames of a plane."""
    write_manifest(root, clips.MANIFEST)
    for number, (town, split) in enumerate((("town", "train"), ("port", "test"))):
        size = {"rows": 3, "cols": 3, "width": 64, "height": 56}
        attributes = {"map": town, "world": "builtin", "simgen_version": "0.3.0"}
        clip = clips.full_clip(attributes=attributes, clip=f"{town}_0", split=split, **size)
        depth = np.full((9, 56, 64), clip.rig.focal_px * clip.rig.baseline_m / disparity, np.float32)
        clip.frames = {
            t_us: (plane(3, 3, 56, 64, disparity, seed + number + t_us), {"depth": depth} if labels else {})
            for t_us in clip.pose_times_us[:2]
        }
        entry = {"name": f"{town}_0", "split": split, "map": town, "region": 0, "duration_us": clip.head.duration_us}
        write_plan(root, town, [entry])
        clip.write(layout.shard_path(root, split, town, f"{town}_0"))
    return root


def convert(*arguments, out, workers=1):
    return main(["convert", *map(str, arguments), "--out", str(out), "--workers", str(workers)])


def load(path, views=None, **options):
    (scene,) = find_scenes(path, Reading(**{"orientation": "keep"} | options))
    return pickle.loads(pickle.dumps(scene)).load(views)


def field_of(views, disparity=1):
    return LightField(views, np.full(views.shape[2:4], disparity, np.float32))
