"""Subscribing to a camera's topics and to TF."""
