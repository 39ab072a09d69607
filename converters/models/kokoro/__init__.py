"""Kokoro's checkpoints: upstream's `.pth`, or its ONNX export."""
