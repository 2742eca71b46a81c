"""A consumer node: it republishes the cloud of the highest free object, for a grasp planner."""

from contextlib import suppress

import rclpy
from message_filters import Subscriber, TimeSynchronizer
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from sensor_msgs_py.point_cloud2 import create_cloud, read_points
from vision_msgs.msg import Detection3DArray


class GraspCloud(Node):
    def __init__(self) -> None:
        super().__init__("grasp_cloud")
        self.publisher = self.create_publisher(PointCloud2, "grasp_cloud", 1)
        topics = {"objects/free": Detection3DArray, "objects/points": PointCloud2}
        inputs = [Subscriber(self, kind, topic) for topic, kind in topics.items()]
        # All outputs of one frame carry the same stamp, so an exact match finds them.
        self.synchroniser = TimeSynchronizer(inputs, queue_size=5)
        self.synchroniser.registerCallback(self.on_frame)

    def on_frame(self, free: Detection3DArray, cloud: PointCloud2) -> None:
        points = read_points(cloud)
        # The highest comes first. A glass has a box but no points, and is passed over.
        for found in free.detections:
            own = points[points["label"] == int(found.id)]
            if len(own):
                self.publisher.publish(create_cloud(cloud.header, cloud.fields, own))
                return


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(GraspCloud())
