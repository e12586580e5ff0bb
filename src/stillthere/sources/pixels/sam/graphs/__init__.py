"""SAM 2.1 as int8 ONNX graphs, built straight from its weights."""
