# The competition entry: it fits the 2019 limits with the real game. docs/settings.md explains each key.
default:
  trainer: ppo

  wrapper:
    frame_skip: 4
  demonstrations:
    drop_idle: true

  vis_encode_type: nature_cnn
  hidden_units: 256
  num_layers: 2
  use_previous_action: true

  stage_balance: 0.5
  cloning:
    max_steps: 5000
    batch_size: 128
    learning_rate: 1.0e-3

  max_steps: 1500000
  num_envs: 32
  stall_ticks: 3000
  buffer_size: 8192
  batch_size: 512
  num_epoch: 2
  time_horizon: 256
  learning_rate: 1.0e-4
  critic_learning_rate: 1.0e-3
  critic_warmup_steps: 100000
  beta: 0
  clone_kl_strength: 0.05
  summary_freq: 8192
  reward_signals:
    extrinsic:
      strength: 0.2
      gamma: 0.995
      log_scale: true
  validation:
    episodes: 20
    rounds: 4
