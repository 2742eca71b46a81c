"""Frame sources, image encodings, messages and result writers. None of it needs ROS."""
