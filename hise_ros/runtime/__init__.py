"""What any computation here runs on: kernels, threads, timing, ONNX sessions and files."""
