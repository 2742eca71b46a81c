import cv2
import numpy as np
from scipy import ndimage
from support.scenes import THREE_BOXES, camera_pose, render

from hise_ros import Camera
from hise_ros.vision.geometry import fill_from_nearest, organised_cloud, point_planes


def test_the_table_is_level_and_its_normals_point_up_even_beside_objects():
    frame, truth = render(THREE_BOXES)
    frame.depth[100:110, 50:60] = np.inf
    points, normals = organised_cloud(frame, camera_pose())
    table = (truth.instances == 0) & (frame.depth < 2) & (frame.depth > 0)
    assert np.abs(points[2][table]).max() < 0.002
    assert np.quantile(normals[2][table], 0.03) > 0.95
    assert np.isnan(points[:, 100:110, 50:60]).all() and np.isnan(normals[:, 100:110, 50:60]).all()


def test_points_project_back_through_a_distorting_lens():
    camera = Camera(60, 60, 31, 24, (0.1, -0.05, 0.002, 0.001, 0.01))
    points = point_planes(np.full((48, 64), 2, np.float32), camera).reshape(3, -1).T.copy()
    pixels = cv2.projectPoints(
        points, np.zeros(3), np.zeros(3), camera.matrix, np.array(camera.distortion)
    )[0]
    assert np.abs(pixels.reshape(48, 64, 2) - np.dstack(np.indices((48, 64))[::-1])).max() < 0.01


def test_holes_take_their_nearest_value():
    known = np.random.default_rng(0).random((20, 30)) < 0.1
    source = fill_from_nearest(np.arange(600).reshape(20, 30), known)
    distance = np.abs(np.array(np.divmod(source, 30)) - np.indices(known.shape)).sum(axis=0)
    assert known.ravel()[source].all()
    assert (distance == ndimage.distance_transform_cdt(~known, "taxicab")).all()
