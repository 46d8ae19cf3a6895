backend: sim
wrapper: {frame_skip: 100, camera_bins: [2, 5, 10, 22.5], inventory_thresholds: [1, 4]}
hidden_units: 4
normalize_images: true
use_previous_action: [pitch, yaw]
precision: float32
cloning: {max_steps: 20, batch_size: 4}
batch_size: 8
buffer_size: 16
learning_rate: 1.0e-3
max_steps: 32
summary_freq: 16
validation: {episodes: 1}
stall_ticks: 500
num_envs: 1
num_workers: 0
episodes: 2
