"""A consumer node: it takes the nearest object's mask and points, and republishes their centre."""

from contextlib import suppress

import numpy as np
import rclpy
from geometry_msgs.msg import PointStamped
from message_filters import Subscriber, TimeSynchronizer
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import Image, PointCloud2
from sensor_msgs_py.point_cloud2 import read_points_numpy
from vision_msgs.msg import Detection3DArray


class NearestObject(Node):
    def __init__(self) -> None:
        super().__init__("nearest_object")
        self.publisher = self.create_publisher(PointStamped, "nearest_object", 1)
        topics = {"objects": Detection3DArray, "objects/labels": Image, "points": PointCloud2}
        inputs = [Subscriber(self, kind, topic) for topic, kind in topics.items()]
        # All outputs of one frame carry the same stamp, so an exact match finds them.
        self.synchroniser = TimeSynchronizer(inputs, queue_size=5)
        self.synchroniser.registerCallback(self.on_frame)

    def on_frame(self, objects: Detection3DArray, labels: Image, cloud: PointCloud2) -> None:
        distances = {}
        for label, found in enumerate(objects.detections, start=1):
            centre = found.bbox.center.position
            if found.results[0].hypothesis.class_id == "object":
                distances[label] = np.linalg.norm([centre.x, centre.y, centre.z])
        if not distances:
            return
        nearest = min(distances, key=distances.get)
        mask = np.frombuffer(labels.data, np.uint16).reshape(labels.height, labels.width) == nearest

        # The cloud is organised like the image, though it may be smaller.
        rows = (np.arange(cloud.height) + 0.5) * labels.height / cloud.height
        columns = (np.arange(cloud.width) + 0.5) * labels.width / cloud.width
        on_cloud = mask[np.ix_(rows.astype(int), columns.astype(int))]
        points = read_points_numpy(cloud, ["x", "y", "z"]).reshape(-1, 3)[on_cloud.ravel()]

        message = PointStamped(header=cloud.header)
        message.point.x, message.point.y, message.point.z = np.nanmedian(points, axis=0).tolist()
        self.publisher.publish(message)


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(NearestObject())
