"""Labelled RGB-D frames of made-up scenes. Only this package imports MuJoCo."""
