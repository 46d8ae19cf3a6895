# The diamond recipe, cut down to minutes on two cores. docs/settings.md explains each key.
extends: diamond
default:
  # A rehearsal stays out of any folders that you name in diamond.yaml.
  train_dir: train
  data_root: null
  episodes: 20

  demonstrations:
    max_total_steps: 100000
    extra: {MineRLObtainDiamond-v0: 0, MineRLObtainIronPickaxe-v0: 2}
  cloning:
    max_steps: 2500
    batch_size: 256
    learning_rate: 2.0e-3

  # A short clone gains most from bold steps, on many early episodes.
  max_steps: 100000
  num_envs: 32
  stall_ticks: 700
  buffer_size: 4096
  learning_rate: 1.5e-4
  critic_warmup_steps: 16000
  critic_trains_encoder: true
  clone_kl_strength: 0.01
  summary_freq: 8192
  validation:
    episodes: 8
