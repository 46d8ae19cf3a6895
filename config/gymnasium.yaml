# Plain PPO, for a Gymnasium id when no config is named.
# docs/reference/settings.md explains each key.
default:
  trainer: ppo
  episodes: 20

  hidden_units: 64
  num_layers: 2
  # With the default, swish, PPO can stall on CartPole.
  activation: tanh
  normalize: true

  max_steps: 100000
  num_envs: 16
  num_workers: 0
  buffer_size: 2048
  batch_size: 128
  num_epoch: 10
  time_horizon: 128
  learning_rate: 1.0e-3
  beta: 0
  summary_freq: 2048
  reward_signals:
    extrinsic:
      strength: 1
      gamma: 0.98
