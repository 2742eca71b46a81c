"""Fitting every learned part. Only this package imports torch and onnx."""
