"""What `ros2 launch hise_ros` does, for a ROS 2 without that command: FILE [NAME:=VALUE ...]"""

import os
import sys

from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource

if __name__ == "__main__":
    path = os.path.join(get_package_share_directory("hise_ros"), "launch", sys.argv[1])
    arguments = [tuple(each.split(":=", 1)) for each in sys.argv[2:]]
    included = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(path), launch_arguments=arguments
    )
    service = LaunchService(noninteractive=True)
    service.include_launch_description(LaunchDescription([included]))
    sys.exit(service.run())
