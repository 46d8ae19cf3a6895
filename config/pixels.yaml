# Clones the demonstrations at demo_path, then improves the clone, on any Gymnasium env with a camera.
# docs/reference/settings.md explains each key.
default:
  trainer: ppo
  episodes: 20

  wrapper:
    frame_stack: 2

  vis_encode_type: nature_cnn
  subtract_background: true
  hidden_units: 256
  num_layers: 1

  # There is no image_shift: with a fixed camera, a thing's place is what a clone has to learn.
  image_dropout: 0.6
  # A few recordings are all needed, and play is what judges the clone.
  held_out_share: 0
  cloning:
    max_steps: 1600
    batch_size: 256
    optimizer: muon
    learning_rate: 1.5e-3

  max_steps: 400000
  num_envs: 32
  buffer_size: 4096
  batch_size: 512
  num_epoch: 2
  async_updates: true
  time_horizon: 128
  learning_rate: 2.0e-4
  critic_learning_rate: 1.0e-3
  critic_warmup_steps: 20000
  beta: 0
  clone_kl_strength: 0.02
  summary_freq: 8192
  reward_signals:
    extrinsic:
      strength: 0.1
      exponent: 0.5
  validation:
    episodes: 24
  # A slower env, or a larger picture, gets fewer steps in the same time.
  budget:
    timeout_minutes: 19
