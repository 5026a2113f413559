"""The feature engine: fitting a descriptor, and describing regions of images."""
