"""TensorFlow itself, the optimiser, model files and summaries."""
