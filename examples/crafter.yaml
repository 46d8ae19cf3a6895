# Crafter from scratch: minerl-agent run --config crafter.yaml --env crafter:Env
default:
  trainer: ppo
  episodes: 50

  vis_encode_type: fine_cnn
  hidden_units: 256
  num_layers: 2

  max_steps: 1000000
  num_envs: 16
  buffer_size: 2048
  batch_size: 512
  num_epoch: 3
  time_horizon: 128
  optimizer: muon
  learning_rate: 5.0e-4
  beta: 0.01
  # The short horizon of the best published PPO for this game.
  lambd: 0.65
  reward_signals:
    extrinsic:
      gamma: 0.95
  summary_freq: 8192
