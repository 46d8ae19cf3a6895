# Gathers logs: the diamond recipe, smaller and without its crafting.
# docs/reference/settings.md explains each key.
default:
  env: MineRLTreechop-v0
  trainer: ppo
  episodes: 20

  wrapper:
    frame_skip: 4
    camera_bins: [2, 5, 10, 22.5, 45, 80]
  demonstrations:
    repair_labels: true
    max_total_steps: 100000
    skip_pauses: true
    every_offset: true

  vis_encode_type: nature_cnn
  normalize_images: true
  hidden_units: 256
  use_previous_action: true
  chain_branches: true

  mirror: true
  held_out_share: 0.03
  cloning:
    max_steps: 2500
    learning_rate: 1.0e-3

  max_steps: 150000
  num_envs: 32
  stall_ticks: 1000
  buffer_size: 4096
  batch_size: 512
  num_epoch: 2
  time_horizon: 128
  lambd: 0.9
  learning_rate: 2.0e-4
  critic_learning_rate: 1.0e-3
  critic_warmup_steps: 12000
  critic_trains_encoder: true
  beta: 0
  clone_kl_strength: 0.01
  summary_freq: 8192
  reward_signals:
    extrinsic:
      strength: 0.3
      gamma: 0.98
  validation:
    episodes: 16
