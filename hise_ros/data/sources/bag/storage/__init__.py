"""The file formats of bags.

rosbags refuses a file whose end is missing, and cannot seek by number. So the messages are found
here, and rosbags decodes them.
"""
