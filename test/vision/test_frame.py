import numpy as np
import pytest

from hise_ros import Camera, Frame, InputError

COLOR, DEPTH, CAMERA = (
    np.zeros((4, 6, 3), np.uint8),
    np.ones((4, 6), np.float32),
    Camera(5, 5, 3, 2),
)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((COLOR[..., 0], DEPTH, CAMERA), "color must be"),
        ((COLOR.astype(float), DEPTH, CAMERA), "float64"),
        ((COLOR.tolist(), DEPTH, CAMERA), "list"),
        ((COLOR[:0], None, CAMERA), "empty"),
        ((np.broadcast_to(COLOR[0, 0], (9000, 9000, 3)), None, CAMERA), "too large"),
        ((COLOR, DEPTH.astype(np.uint16), CAMERA), "metres"),
        ((COLOR, DEPTH.T, CAMERA), r"shape \(6, 4\)"),
        ((COLOR, DEPTH, None), "needs its Camera"),
        ((COLOR, DEPTH, (5, 5, 3, 2)), "must be a Camera"),
    ],
)
def test_a_bad_frame_names_the_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Frame(*arguments)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((0, 5, 3, 2), "focal length"),
        ((5, -5, 3, 2), "focal length"),
        ((5, 5, np.nan, 2), "cx"),
        (("5", 5, 3, 2), "fx"),
        ((5, 5, 3, 2, (0.1, 0.2)), "distortion"),
        ((5, 5, 3, 2, "barrel"), "distortion must be numbers"),
    ],
)
def test_a_bad_camera_names_the_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Camera(*arguments)


def test_distortion_as_opencv_returns_it():
    row = np.array([[0.1, 0.2, 0, 0, 0]])
    assert Camera(5, 5, 3, 2, row).distortion == (0.1, 0.2, 0, 0, 0)
    assert Camera(5, 5, 3, 2, None) == Camera(5, 5, 3, 2, 0 * row) == CAMERA


def test_resizing_keeps_the_principal_point_in_the_middle():
    assert Frame(COLOR, DEPTH, Camera(5, 5, 2.5, 1.5)).resized(12, 8).camera == Camera(
        10, 10, 5.5, 3.5
    )
