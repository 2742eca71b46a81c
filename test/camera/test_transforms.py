import weakref

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from hise_ros.camera.placing import Moment, locate
from hise_ros.camera.transforms import NO_MOVE, Link, TransformError, TransformTree, matrix_of
from hise_ros.settings.camera import Placing

SECOND = 10**9


def random_pose(rng):
    return (*rng.normal(size=3), *Rotation.from_rotvec(rng.normal(size=3)).as_quat())


def at(x):
    return (x, *NO_MOVE[1:])


@pytest.mark.parametrize("seed", range(10))
def test_a_transform_across_branches_is_interpolated_as_scipy_does(seed):
    rng = np.random.default_rng(seed)
    first, second, camera, tool = (random_pose(rng) for _ in range(4))
    moving = [Link("odom", "base", n * SECOND, pose) for n, pose in ((1, first), (2, second))]
    tree = TransformTree(
        [*moving, Link("base", "camera", 0, camera), Link("odom", "tool", 0, tool)]
    )
    base = np.eye(4)
    base[:3, :3] = Slerp([0, 1], Rotation.from_quat([first[3:], second[3:]]))(0.3).as_matrix()
    base[:3, 3] = 0.7 * np.array(first[:3]) + 0.3 * np.array(second[:3])
    expected = np.linalg.inv(matrix_of(tool)) @ base @ matrix_of(camera)
    assert tree.find("tool", "/camera", 13 * SECOND // 10) == pytest.approx(expected)


def test_static_links_outlive_a_jump_back_in_time():
    tree = TransformTree([Link("base", "camera", 0, at(1))])
    tree.add(Link("odom", "base", n * SECOND, at(n)) for n in range(1, 10))
    tree.forget_links_past(5 * SECOND)
    with pytest.raises(TransformError, match="no links"):
        tree.find("odom", "camera", 2 * SECOND)
    tree.add([Link("odom", "base", 2 * SECOND, at(20))])
    assert tree.find("odom", "camera", 2 * SECOND)[0, 3] == 21


@pytest.mark.parametrize(("seconds", "cause"), [(0.95, "begins"), (4, "gap"), (9.05, "ends")])
def test_a_moving_link_is_not_guessed_at(seconds, cause):
    tree = TransformTree(Link("odom", "base", n * SECOND, at(n)) for n in (1, 2, 8, 9))
    with pytest.raises(TransformError, match=cause):
        tree.find("odom", "base", round(seconds * SECOND))
    at_rest = TransformTree(Link("odom", "base", n * SECOND, at(3)) for n in (1, 2, 8, 9))
    assert at_rest.find("odom", "base", round(seconds * SECOND))[0, 3] == 3


def test_links_that_form_a_loop_end():
    tree = TransformTree([Link("a", "b", 0, at(1)), Link("b", "a", 0, at(-1))])
    with pytest.raises(TransformError):
        tree.find("c", "a", None)


def test_a_missing_transform_keeps_no_image_alive():
    def caller():
        image = np.zeros(3)
        location = locate(TransformTree(), "camera", Moment(1), Placing(target_frame="base"))
        return location, weakref.ref(image)

    location, image = caller()
    assert "no transform" in location.refusal and image() is None
