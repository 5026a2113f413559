"""What descriptors, filter banks, reducers and classifiers share."""
