"""Small datasets, written in each real layout."""

import json

import cv2
import h5py
import numpy as np
import yaml
from scipy.io import savemat

from support.scenes import THREE_BOXES, camera_pose, render


def scenes(count, size=(320, 240)):
    return [
        render(THREE_BOXES, camera_pose(yaw=25 * index), size, seed=index) for index in range(count)
    ]


def millimetres(depth):
    return np.rint(np.nan_to_num(depth, posinf=0) * 1000).astype(np.uint16)


def save(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), image)


def write_folder(path, count=3):
    """Instance 3 is a wall."""
    examples = scenes(count)
    for number, (frame, truth) in enumerate(examples, start=1):
        name = f"frame{number}.png"
        save(path / "color" / name, frame.color[..., ::-1])
        save(path / "depth" / name, millimetres(frame.depth))
        save(path / "instances" / name, truth.instances)
        save(path / "classes" / name, np.array([0, 1, 1, 2], np.uint8)[truth.instances])
    matrix = {"rows": 3, "cols": 3, "data": frame.camera.matrix.ravel().tolist()}
    calibration = {
        "image_width": frame.width,
        "image_height": frame.height,
        "camera_matrix": matrix,
    }
    (path / "camera.yaml").write_text(yaml.safe_dump(calibration))
    (path / "classes.txt").write_text("box\nWall\n")
    return examples


def write_nyu(path, count=3):
    """Boxes 1 and 2 are two instances of one class. Box 3 is a wall, and also instance 1."""
    examples = scenes(count, (640, 480))
    path.mkdir(exist_ok=True)
    with h5py.File(path / "nyu_depth_v2_labeled.mat", "w", userblock_size=512) as file:
        file["images"] = [frame.color.T for frame, _ in examples]
        file["depths"] = [frame.depth.T * np.float32(1.00001) for frame, _ in examples]
        file["rawDepths"] = [
            np.where(truth.instances == 1, 0, frame.depth).T for frame, truth in examples
        ]
        file["labels"] = [
            np.array([0, 2, 2, 21], np.uint16)[truth.instances].T for _, truth in examples
        ]
        file["instances"] = [
            np.array([0, 1, 2, 1], np.uint8)[truth.instances].T for _, truth in examples
        ]
        names = [f"thing{n}" for n in range(1, 21)] + ["wall"]
        texts = [
            file.create_dataset(f"#refs#/{n}", data=np.array([[ord(c)] for c in n], "u2"))
            for n in names
        ]
        file.create_dataset("names", data=[[text.ref for text in texts]], dtype=h5py.ref_dtype)
    with open(path / "nyu_depth_v2_labeled.mat", "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    savemat(path / "splits.mat", {"trainNdxs": [[2]], "testNdxs": [[1], [3]]})
    return examples


SUN_FRAMES = ("kv1/NYUdata/NYU0001", "kv2/kinect2data/000002_x", "xtion/sun3ddata/a/b/0000003-1")


def write_sunrgbd(path):
    """Each frame has its own size. A small polygon is listed before the large one around it."""
    examples = [scenes(1, size)[0] for size in ((281, 214), (365, 265), (296, 221))]
    for name, (frame, _) in zip(SUN_FRAMES, examples, strict=True):
        folder, depth = path / "SUNRGBD" / name, millimetres(frame.depth)
        depth[0, 0] = 9001
        save(folder / "image" / "picture.png", frame.color[..., ::-1])
        save(folder / "depth_bfx" / "other_name.png", (depth << 3) | (depth >> 13))
        save(folder / "depth" / "other_name.png", np.zeros_like(depth))
        np.savetxt(folder / "intrinsics.txt", frame.camera.matrix)
        polygons = [
            {"x": [21, 40, 40, 21], "y": [21, 21, 30, 30], "object": 0},
            {"x": [-50, 100, 100, -50], "y": [1, 1, 80, 80], "object": 1},
            {"x": [151, 170, 170, 151], "y": [21, 21, 30, 30], "object": 0},
            {"x": 5, "y": 5, "object": 0},
        ]
        annotation = {
            "frames": [{"polygon": polygons}],
            "objects": [{"name": "books"}, {"name": "Floor"}],
        }
        (folder / "annotation2Dfinal").mkdir()
        (folder / "annotation2Dfinal" / "index.json").write_text(json.dumps(annotation))
    listed = np.array([f"/n/fs/sun3d/data/SUNRGBD/{name}/" for name in SUN_FRAMES], object)
    toolbox = path / "SUNRGBDtoolbox" / "traintestSUNRGBD"
    toolbox.mkdir(parents=True)
    savemat(toolbox / "allsplit.mat", {"alltrain": listed[:1], "alltest": listed[1:]})
    return examples
