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

  max_steps: 60000
  num_envs: 32
  buffer_size: 4096
  learning_rate: 1.0e-4
  critic_warmup_steps: 16000
  clone_kl_strength: 0.05
  summary_freq: 8192
