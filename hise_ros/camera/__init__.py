"""From a camera's messages to a frame with its pose, for topics and bags alike."""
