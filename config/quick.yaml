# The whole pipeline in minutes on two cores, in the embedded world. docs/settings.md explains each key.
default:
  trainer: ppo
  episodes: 20

  wrapper:
    frame_skip: 4
  demonstrations:
    drop_idle: true
    max_total_steps: 220000

  vis_encode_type: nature_cnn
  hidden_units: 256
  num_layers: 2
  use_previous_action: true

  stage_balance: 0.5
  cloning:
    max_steps: 4000
    batch_size: 128
    learning_rate: 1.0e-3

  max_steps: 60000
  num_envs: 32
  stall_ticks: 2000
  buffer_size: 4096
  batch_size: 512
  num_epoch: 2
  time_horizon: 256
  learning_rate: 1.0e-4
  critic_learning_rate: 1.0e-3
  critic_warmup_steps: 16000
  beta: 0
  clone_kl_strength: 0.05
  summary_freq: 8192
  reward_signals:
    extrinsic:
      strength: 0.2
      gamma: 0.995
      log_scale: true
  validation:
    episodes: 16
