"""Sources of frames: folders, datasets and bags. None of it needs ROS."""
