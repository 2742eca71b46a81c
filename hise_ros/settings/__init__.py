"""Every setting, declared once. ROS parameters, options and the reference tables come from here.

This package imports nothing heavy, so that `hise --help` is quick.
"""
