# The diamond recipe, cut down to minutes on two cores.
# docs/reference/settings.md explains each key.
extends: diamond
default:
  # So that a rehearsal does not inherit the folders that a competitor names in diamond.yaml.
  train_dir: train
  data_root: null
  episodes: 20

  wrapper:
    # So short a clone scores less with it.
    dead_reckoning: false
  demonstrations:
    max_total_steps: 100000
    extra: {MineRLObtainDiamond-v0: 0, MineRLObtainIronPickaxe-v0: 4}
  # A finer encoder would get a third fewer steps in the time.
  vis_encode_type: nature_cnn
  image_shift: 1
  sharpness_jitter: 0
  image_noise: 0
  image_compression: 0
  # With so few recordings, a clone without it scores about half as much.
  vector_dropout: 0.3
  cloning:
    max_steps: 4500
    batch_size: 256
    learning_rate: 2.0e-3

  # A short clone gains most from many early episodes.
  max_steps: 62000
  num_envs: 32
  stall_ticks: 700
  buffer_size: 4096
  time_horizon: 128
  batch_size: 512
  async_updates: true
  learning_rate: 1.0e-4
  critic_lambd: null
  critic_warmup_steps: 13000
  clone_kl_strength: 0.02
  summary_freq: 8192
  reward_signals:
    extrinsic:
      strength: 0.1
      gamma: 0.998
      exponent: 0.5
    gathering: none
  validation:
    episodes: 16
