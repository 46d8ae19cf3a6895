# Goes through every stage in a minute or two, to show that the set-up works. It learns next to nothing.
extends: quick
default:
  episodes: 2
  demonstrations:
    max_total_steps: 16000
    every_offset: false
    extra: null
  hidden_units: 64
  cloning:
    max_steps: 200
    batch_size: 64
    summary_freq: 50

  max_steps: 1024
  num_envs: 4
  stall_ticks: 300
  buffer_size: 256
  batch_size: 128
  critic_warmup_steps: 256
  summary_freq: 256
  validation:
    episodes: 2
