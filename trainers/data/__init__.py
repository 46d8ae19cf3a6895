"""Experience as arrays: the Buffer, and its demonstrations, rollouts and replay. None needs TensorFlow."""
