from importlib.util import find_spec

import numpy as np
import pytest

# Not imported here, since the package must choose how it draws first.
if not find_spec("mujoco"):
    pytest.skip("rendering needs the render extra", allow_module_level=True)

from hise_ros import InputError
from hise_ros.settings.rendering import SCENE_SHARES, SENSOR_SHARES
from hise_ros.training.rendering import Studio, camera_path, look_at, make_scene, rests_on, settle
from hise_ros.training.rendering.catalogue import rota
from hise_ros.training.rendering.chance import Dice
from hise_ros.training.rendering.meshes import box, shape, turn
from hise_ros.training.rendering.scene import Scene

SIZE = (160, 120)
RED, GREY = np.uint8([200, 0, 0]), np.uint8([90, 90, 90])
ABOVE = look_at((0, 0, 1), (0, 0, 0))


def bare_floor():
    scene = Scene(np.array([4.0, 4, 3]))
    scene.add(shape(box((4, 4, 0.2), GREY)), (0, 0, -0.1), class_name="floor")
    return scene


def cube(finish="matt"):
    return shape(box((0.2, 0.2, 0.2), RED), finish)


def world_points(view):
    camera, depth = view.frame.camera, view.frame.depth
    y, x = np.indices(depth.shape)
    rays = np.dstack([(x - camera.cx) / camera.fx, (y - camera.cy) / camera.fy, np.ones(x.shape)])
    return rays * depth[..., None] @ view.pose[:3, :3].T + view.pose[:3, 3]


@pytest.mark.parametrize("kind", SCENE_SHARES)
def test_every_pixel_lies_in_the_true_box_of_its_label(kind):
    scene = make_scene(kind, seed=1)
    with Studio(scene, SIZE if kind != "shelves" else (97, 131)) as studio:
        for pose in camera_path(scene, 3):
            view = studio.view(pose)
            points, ids = world_points(view), np.unique(view.truth.instances)
            assert ids[0] > 0 and len(ids) > 3
            for item in map(scene.items.get, ids):
                local = (points[view.truth.instances == item.id] - item.centre) @ item.rotation
                assert (np.abs(local) <= item.size / 2 + 0.001).all()


def test_colour_is_aligned_with_the_labels():
    scene = bare_floor()
    item = scene.stand(cube(), (0.05, 0.1, 0), turn(z=0.5))
    with Studio(scene, SIZE) as studio:
        view = studio.view(look_at((0.3, -0.5, 0.8), (0, 0, 0), roll=2))
    red, green, _ = view.frame.color.transpose(2, 0, 1).astype(float)
    mask, redness = view.truth.instances == item.id, (red - green) / (red + green)
    seen = redness > np.median(redness[mask]) / 2
    assert np.argwhere(seen).mean(0) == pytest.approx(np.argwhere(mask).mean(0), abs=0.3)
    assert (seen & mask).sum() > 0.9 * (seen | mask).sum()


def test_the_next_view_shows_what_was_moved_added_or_removed():
    scene = bare_floor()
    first = scene.stand(cube(), (0, 0, 0))
    with Studio(scene, SIZE) as studio:

        def middle():
            view = studio.view(ABOVE)
            return view.truth.instances[60, 80], round(float(view.frame.depth[60, 80]), 3)

        assert middle() == (first.id, 0.8)
        first.centre += (0, 0, 0.1)
        assert middle() == (first.id, 0.7)
        del scene.items[first.id]
        assert middle() == (1, 1.0)
        second = scene.stand(cube(), (0, 0, 0))
        assert middle() == (second.id, 0.8) and second.id != first.id


def test_things_fall_and_rest_on_each_other():
    scene = bare_floor()
    low, beside = scene.stand(cube(), (0, 0, 0)), scene.stand(cube(), (0.201, 0, 0))
    top = scene.stand(shape(box((0.1, 0.1, 0.05), RED)), (0, 0, 0.3))
    assert rests_on(scene)[top.id] == set()
    settle(scene, [top])
    assert top.bottom == pytest.approx(0.2, abs=0.002)
    assert rests_on(scene) == {1: set(), low.id: {1}, beside.id: {1}, top.id: {low.id}}


@pytest.mark.parametrize("sensor", SENSOR_SHARES)
def test_a_sensor_is_noisy_but_true_and_does_not_see_glass(sensor):
    scene = bare_floor()
    solid, glass = scene.stand(cube(), (-0.2, 0, 0)), scene.stand(cube("clear"), (0.2, 0, 0))
    with Studio(scene, SIZE) as studio:
        true, view, later = (studio.view(ABOVE, *how) for how in ([], [sensor], [sensor, 1]))
    depth, labels = view.frame.depth, view.truth.instances
    assert np.array_equal(labels, true.truth.instances)
    assert np.median(np.abs(depth - true.frame.depth)[labels == solid.id]) < 0.01
    assert not ((depth > 0) & (depth < 0.9))[labels == glass.id].any()
    assert not np.array_equal(depth, later.frame.depth)


def test_random_views_take_any_roll():
    scene = make_scene("tables")
    with Studio(scene, (64, 64)) as studio:
        poses = [studio.random_view(Dice(0, n), "perfect").pose for n in range(25)]
    downward = [pose[2, 1] for pose in poses]
    assert min(downward) < -0.5 and max(downward) > 0.2


def test_a_path_is_smooth_and_closed():
    poses = np.array(camera_path(make_scene("rooms"), 300))
    steps = np.abs(poses - np.roll(poses, 1, axis=0))
    assert steps.max() < 0.1
    assert np.ptp(poses[:, :2, 3], axis=0).min() > 1


def test_any_run_of_scenes_is_a_fair_mix():
    order = rota(list(SCENE_SHARES))
    for kind, share in SCENE_SHARES.items():
        assert order.count(kind) == share and abs(order[:25].count(kind) - share / 4) <= 1


def test_unknown_names_are_refused():
    with pytest.raises(InputError, match="one of packed"):
        make_scene("garden")
    with Studio(bare_floor(), SIZE) as studio, pytest.raises(InputError, match="sensor must"):
        studio.view(ABOVE, "sonar")
