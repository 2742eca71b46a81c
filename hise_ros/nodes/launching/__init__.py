"""What the launch files are made of.

`ros2 launch` runs under the system's Python, even when the nodes' libraries are in a virtual
environment. So this package imports only ROS, yaml and the settings.
"""
