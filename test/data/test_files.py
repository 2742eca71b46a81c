"""Frame folders and datasets, as they are found in the wild."""

import json
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps
from support.datasets import SUN_FRAMES, millimetres, save, write_folder, write_sunrgbd
from support.filming import pose_at, seen

from hise_ros import Camera, Frame, InputError, Reading, open_source
from hise_ros.camera.pixels import EXIF_ORIENTATION
from hise_ros.camera.transforms import pose_from
from hise_ros.cli import main
from hise_ros.settings.camera import Placing


def samples(path, placing=None, **options):
    return [entry.sample() for entry in open_source(path, Reading(**options), placing)]


@pytest.fixture
def frame(tmp_path):
    return write_folder(tmp_path, 1)[0][0]


def test_no_colour_file_is_passed_over(tmp_path):
    write_folder(tmp_path)
    for kind in ("color", "depth"):
        (tmp_path / kind / "day").mkdir()
        (tmp_path / kind / "frame1.png").rename(tmp_path / kind / "day/frame1.png")
    (tmp_path / "color/frame2.png").rename(tmp_path / "color/frame2.jfif")
    for name in ("frame3.json", "Thumbs.db", ".DS_Store", "frame4.heic"):
        (tmp_path / "color" / name).write_text("no image")
    (tmp_path / "color/day/again").symlink_to(tmp_path / "color")
    *good, bad = open_source(tmp_path)
    assert [entry.sample().name for entry in good] == ["day/frame1", "frame2", "frame3"]
    with pytest.raises(InputError, match="frame4"):
        bad.sample()
    (tmp_path / "test.txt").write_text("color\\day\\frame1.png\n")
    assert [each.name for each in samples(tmp_path, split="test")] == ["day/frame1"]


@pytest.mark.parametrize("form", ["metres", "millimetres", "channel", "exr", "exr grey"])
def test_depth_in_other_files(form, frame, tmp_path):
    (file := tmp_path / "depth/frame1.png").unlink()
    if "exr" in form:
        exr = pytest.importorskip("OpenEXR")
        channels = dict.fromkeys("RGB" if "grey" in form else "Z", frame.depth)
        exr.File({}, channels).write(str(file.with_suffix(".exr")))
    else:
        forms = {"metres": frame.depth.astype(">f8"), "channel": frame.depth[..., None]}
        np.save(file.with_suffix(".npy"), forms.get(form, millimetres(frame.depth).astype(int)))
    assert np.array_equal(samples(tmp_path)[0].frame.depth, frame.depth)


def test_an_array_of_objects_is_not_loaded(frame, tmp_path):
    (tmp_path / "depth/frame1.png").unlink()
    np.save(tmp_path / "depth/frame1.npy", np.array([[print]]), allow_pickle=True)
    with pytest.raises(InputError, match=r"frame1\.npy"):
        samples(tmp_path)


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("depth_follows_tag", [False, True])
def test_colour_with_an_exif_tag_goes_with_its_depth(
    orientation, depth_follows_tag, frame, tmp_path
):
    def tagged(pixels, tag):
        image = Image.fromarray(pixels)
        image.getexif()[EXIF_ORIENTATION] = tag
        return image

    stored = frame.color
    if depth_follows_tag:
        undoing = {6: 8, 8: 6}.get(orientation, orientation)
        stored = np.asarray(ImageOps.exif_transpose(tagged(stored, undoing)))
    (tmp_path / "color/frame1.png").unlink()
    image = tagged(stored, orientation)
    image.save(tmp_path / "color/frame1.jpg", exif=image.getexif(), quality=95)
    assert np.abs(samples(tmp_path)[0].frame.color.astype(int) - frame.color).mean() < 3


def test_a_colour_file_of_12_bits(frame, tmp_path):
    save(tmp_path / "color/frame1.png", frame.color[..., ::-1].astype(np.uint16) << 4)
    assert np.abs(samples(tmp_path)[0].frame.color.astype(int) - frame.color).max() <= 1


@pytest.mark.parametrize("side", [9000, 30_000])
@pytest.mark.parametrize("kind", ["color", "depth", "instances", "classes"])
def test_a_huge_image_is_refused_before_it_is_decoded(kind, side, frame, tmp_path):
    file = tmp_path / kind / "frame1.png"
    data = bytearray(file.read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    file.write_bytes(data)
    with pytest.raises(InputError, match=f"{kind}/frame1.png: the image is too large"):
        samples(tmp_path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[" * 5000, "nested"),
        ("#" * 200_000, "too large"),
        (
            "image_width: 9\nimage_height: 9\nk0: &k0 [1, 1, 1]\n"
            + "".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}, *k{n}]\n" for n in range(30))
            + "camera_matrix: *k30\ndistortion_model: *k30",
            "list",
        ),
    ],
    ids=["deep", "long", "aliases"],
)
def test_an_absurd_calibration_file_is_refused(text, cause, frame, tmp_path):
    (tmp_path / "camera.yaml").write_text(text)
    with pytest.raises(InputError, match=f"camera.yaml: .*{cause}"):
        open_source(tmp_path)


def test_a_folder_s_depth_unit(frame, tmp_path):
    save(tmp_path / "depth/frame1.png", 5 * millimetres(frame.depth))
    [sample] = samples(tmp_path)
    assert "depth_scale" in sample.refusal and sample.frame.depth is None and sample.truth
    assert np.allclose(samples(tmp_path, depth_scale=5000)[0].frame.depth, frame.depth)
    with (tmp_path / "camera.yaml").open("a") as file:
        file.write("depth_scale: 5000\n")
    assert np.allclose(samples(tmp_path)[0].frame.depth, frame.depth)


def test_a_frame_refuses_float_millimetres_but_not_a_far_sky(frame):
    with pytest.raises(InputError, match="must be in metres"):
        Frame(frame.color, frame.depth * 1000, frame.camera)
    sky = np.where(frame.depth > 0.8, np.float32(1000), frame.depth)
    assert Frame(frame.color, sky, frame.camera).depth.max() == 1000


def test_a_folder_s_poses_survive_conversion(tmp_path):
    folder, poses = tmp_path / "frames", [pose_at(angle) for angle in (0, 0.3, 0.6)]
    write_folder(folder, 4)
    (folder / "poses").mkdir()
    np.savetxt(folder / "poses/frame1.txt", poses[0], header="camera to world")
    np.savetxt(folder / "poses/frame2.txt", poses[1][:3], delimiter=",", newline="\r\n")
    np.savetxt(folder / "poses/frame3.txt", [pose_from(poses[2])])
    np.savetxt(folder / "poses/frame4.txt", np.full((4, 4), -np.inf))
    assert main(["convert", str(folder), str(tmp_path / "bag")]) == 0
    for path in (folder, tmp_path / "bag"):
        *posed, lost = samples(path, Placing(target_frame="map"))
        assert np.allclose([each.pose for each in posed], poses)
        assert np.allclose([each.world_pose for each in posed], poses)
        assert lost.world_pose is None and "target_frame" in lost.refusal
    np.savetxt(folder / "poses/frame1.txt", poses[0].T)
    with pytest.raises(InputError, match=r"frame1\.txt: a pose must be"):
        samples(folder)


def write_tum(path):
    """Depth comes 10 ms after colour, and the poses at other times again."""
    for number in range(3):
        color, depth, _ = seen(0.1 * number)
        save(path / f"rgb/{number}.png", cv2.resize(color[..., ::-1], (640, 480)))
        save(path / f"depth/d{number}.png", 5 * millimetres(depth).repeat(2, 0).repeat(2, 1))
    (path / "rgb.txt").write_text("# c\n" + "".join(f"7.{n}00001 rgb/{n}.png\n" for n in range(3)))
    (path / "depth.txt").write_text("".join(f"7.{n}1 depth/d{n}.png\r\n" for n in (2, 0, 1)))
    rows = [(7 + angle, *pose_from(pose_at(angle))) for angle in np.arange(-0.03, 0.3, 0.04)]
    np.savetxt(path / "groundtruth.txt", rows, header="timestamp tx ty tz qx qy qz qw")


def test_the_tum_layout(tmp_path):
    write_tum(path := tmp_path / "rgbd_dataset_freiburg2_desk")
    for number, sample in enumerate(samples(path)):
        assert sample.stamp == 7_000_001_000 + 10**8 * number
        assert np.allclose(sample.frame.depth[::2, ::2], seen(0.1 * number)[1], atol=1e-6)
        assert np.allclose(sample.world_pose, pose_at(0.1 * number), atol=1e-4)
        assert sample.frame.camera == Camera(520.9, 521.0, 325.1, 249.7)
    path = path.rename(tmp_path / "mine")
    assert "intrinsics" in samples(path)[0].refusal
    assert samples(path, intrinsics=(500, 500, 320, 240))[0].frame.camera.fx == 500
    (path / "rgb.txt").write_text("7.0 rgb/0.png\nnoon rgb/1.png\n")
    with pytest.raises(InputError, match=r"rgb\.txt: line 2"):
        open_source(path)


def test_sunrgbd_s_slips_in_its_annotations(tmp_path):
    write_sunrgbd(tmp_path)
    folder = tmp_path / "SUNRGBD" / SUN_FRAMES[0]
    square = {"x": [1, 50, 50, 1], "y": [1, 1, 50, 50]}
    polygons = [square | {"object": number} for number in (0, 1, 2, -1)]
    text = json.dumps({"frames": [{"polygon": polygons}], "objects": [{"name": "wall1"}, None]})
    (folder / "annotation2Dfinal/index.json").write_text(text.replace('1"', '1\\"'))
    assert samples(folder)[0].truth.class_names == {1: "wall"}
