import cv2
import numpy as np
import pytest
from support.datasets import SUN_FRAMES, write_folder, write_nyu, write_sunrgbd

from hise_ros import InputError, Reading, open_source


def samples(path, **options):
    return [entry.sample() for entry in open_source(path, Reading(**options))]


def names(path, **options):
    return [entry.name for entry in open_source(path, Reading(**options))]


def test_a_frame_folder(tmp_path):
    written = write_folder(tmp_path, 11)
    assert names(tmp_path) == [f"frame{number}" for number in range(1, 12)]
    sample, (frame, truth) = samples(tmp_path)[4], written[4]
    assert np.array_equal(sample.frame.color, frame.color) and np.array_equal(
        sample.frame.depth, frame.depth
    )
    assert sample.frame.camera == frame.camera and np.array_equal(
        sample.truth.instances, truth.instances
    )
    assert sample.truth.boxes(objects_only=True)[0].tolist() == [1, 2]


@pytest.mark.parametrize(
    "text",
    [
        "frame3\nframe1\n",
        "\ufeff frame3 \r\n\r\nFRAME1\r\n",
        "# mine\ncolor/frame3.PNG\nframe1.png",
        '"frame3",frame1,\n',
        "frame3\rframe1\rframe1",
    ],
)
def test_a_split_list_as_people_type_it(text, tmp_path):
    write_folder(tmp_path)
    (tmp_path / "Test.txt").write_bytes(text.encode())
    assert names(tmp_path, split="test") == ["frame3", "frame1"]


def test_a_calibration_as_opencv_writes_it(tmp_path):
    write_folder(tmp_path, 1)
    (tmp_path / "camera.yaml").write_text(
        "%YAML:1.0\n---\nImage_Width: 640\nimage_height: 480.0\ncamera_matrix: !!opencv-matrix\n"
        "\tdata: [5e2, 0., 319.5, 0, 500, 239.5, 0, 0, 1.]\n"
    )
    assert samples(tmp_path)[0].frame.camera.matrix.tolist() == [
        [250, 0, 159.5],
        [0, 250, 119.5],
        [0, 0, 1],
    ]


@pytest.mark.parametrize(
    ("file", "spoil", "cause"),
    [
        ("depth/frame1.png", lambda path: path.unlink(), "no such image"),
        (
            "depth/frame1.png",
            lambda path: cv2.imwrite(str(path), np.ones((240, 320), np.uint8)),
            "8-bit",
        ),
        (
            "depth/frame1.png",
            lambda path: cv2.imwrite(str(path), np.ones((24, 32), np.uint16)),
            "shape",
        ),
        ("color/frame1.png", lambda path: path.write_bytes(path.read_bytes()[:999]), "damaged"),
        (
            "instances/frame1.png",
            lambda path: cv2.imwrite(str(path), np.ones((240, 320, 3), np.uint8)),
            "one 8- or 16-bit",
        ),
        ("camera.yaml", lambda path: path.write_text("image_width: 3"), "no image_height"),
        (
            "camera.yaml",
            lambda path: path.write_text(path.read_text().replace("320", "inf")),
            "infinity",
        ),
        ("camera.yaml", lambda path: path.unlink(), "No such file"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(file, spoil, cause, tmp_path):
    write_folder(tmp_path, 1)
    spoil(tmp_path / file)
    with pytest.raises(InputError, match=f"{file}: .*{cause}"):
        samples(tmp_path)


def test_one_pair_of_images(tmp_path):
    frame = write_folder(tmp_path, 1)[0][0]
    color, depth = tmp_path / "color/frame1.png", str(tmp_path / "depth/frame1.png")
    [sample] = samples(color, depth=depth, intrinsics=(1, 2, 3, 4))
    assert np.array_equal(sample.frame.depth, frame.depth) and sample.frame.camera.cy == 4
    assert samples(color)[0].frame.depth is None
    with pytest.raises(InputError, match="intrinsics"):
        samples(color, depth=depth)


def test_nyu(tmp_path):
    frame, truth = write_nyu(tmp_path)[2]
    crop, file = np.s_[45:470, 40:600], tmp_path / "nyu_depth_v2_labeled.mat"
    assert names(file, split="test") == ["0001", "0003"] and names(tmp_path, split="train") == [
        "0002"
    ]
    sample = samples(file)[2]
    assert np.array_equal(sample.frame.color, frame.color[crop])
    assert np.allclose(sample.frame.depth, frame.depth[crop], rtol=1e-4)
    assert np.array_equal(sample.truth.instances, truth.instances[crop])
    assert sample.truth.class_names == {1: "thing2", 2: "thing2", 3: "wall"}
    assert sample.frame.camera.cx == pytest.approx(285.5824)
    assert not samples(file, raw_depth=True)[2].frame.depth[truth.instances[crop] == 1].any()


def test_the_official_nyu_split(data, tmp_path):
    write_nyu(tmp_path)
    assert names(tmp_path, split="train", splits_file=str(data / "nyu_official/splits.mat")) == [
        "0003"
    ]


def test_sunrgbd(tmp_path):
    written, root = write_sunrgbd(tmp_path), tmp_path / "SUNRGBD"
    assert names(root) == list(SUN_FRAMES) and names(root, split="test") == list(SUN_FRAMES[1:])
    assert names(root, split="test", sensor="kv2") == [SUN_FRAMES[1]]
    assert names(root / SUN_FRAMES[0]) == ["NYU0001"]
    for sample, (frame, _) in zip(samples(root), written, strict=True):
        assert sample.frame.depth[0, 0] == np.float32(9.001) and sample.frame.camera == frame.camera
        assert np.array_equal(sample.frame.depth[1:], frame.depth[1:])
    assert sample.truth.boxes(objects_only=True)[1].tolist() == [
        [20, 20, 40, 30],
        [150, 20, 170, 30],
    ]
    assert not samples(root, raw_depth=True)[0].frame.depth.any()
    (root / SUN_FRAMES[0] / "annotation2Dfinal/index.json").write_text('{"frames": [')
    with pytest.raises(InputError, match=r"index\.json: the annotation is broken"):
        samples(root)


def test_the_real_sunrgbd_frames(data):
    unlabelled, labelled = samples(data / "sunrgbd")
    assert (
        unlabelled.truth is None and list(labelled.truth.class_names.values()).count("books") == 3
    )
    assert all(1 < np.median(each.frame.depth) < 4 for each in (unlabelled, labelled))


def test_what_is_no_source_says_so(tmp_path):
    with pytest.raises(InputError, match="not a frame folder"):
        open_source(tmp_path)
    with pytest.raises(InputError, match="No such file"):
        open_source(tmp_path / "absent")
    write_folder(tmp_path, 1)
    with pytest.raises(InputError, match="sensor does not apply"):
        names(tmp_path, sensor="kv2")
