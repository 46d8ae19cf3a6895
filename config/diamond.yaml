# The competition entry: it fits the 2019 limits with the real game.
# docs/reference/settings.md explains each key.
default:
  trainer: ppo

  wrapper:
    frame_skip: 4
    # The six medians that best fit the turns of a real Treechop run. The default four lose 44% of its pitch.
    camera_bins: [2, 5, 10, 22.5, 45, 80]
    inventory_thresholds: [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128]
    # Without it, far more of a clone's episodes dig down into the bedrock.
    dead_reckoning: true
  demonstrations:
    # The recorder misses most of a person's crafts and smelts.
    repair_labels: true
    # A clone that also learns the pauses scores far less.
    skip_pauses: true
    # With `mirror`, this gives the variety that a clone of a few dozen runs needs.
    every_offset: true
    # So that no label is part of a flick, or lets go of a block just before it breaks.
    whole_turns: true
    # About 2.3 million steps in all, and 17 GB of cache.
    extra: {MineRLObtainDiamond-v0: 3.5, MineRLObtainIronPickaxe-v0: 4}

  # In a view of 130°, the block under the crosshair is only a few pixels wide.
  vis_encode_type: foveal_cnn
  # This and chain_branches gain little in the embedded world. They are for people's play:
  # its caves are darker, and its moves are more varied.
  normalize_images: true
  hidden_units: 256
  num_layers: 2
  # Shown its last action, a clone repeats it, and looks less at the frame and its inventory.
  use_previous_action: false
  # A clone scores far better when these branches decide without the frame.
  blind_branches: [equip, craft, nearbyCraft, nearbySmelt]
  chain_branches: true
  # Players who stop at the iron pickaxe take too little wood for a diamond.
  flag_extra_runs: true

  # docs/results.md gives what each of these is worth. With vector_dropout, the clone scores less.
  stage_balance: 0.6
  rare_gain_weight: 1
  transplant_share: 0.1
  branch_weights: {place: 5}
  mirror: true
  colour_jitter: 0.05
  # Recordings are compressed video, and the live game's frames are not.
  sharpness_jitter: 0.8
  image_noise: 0.15
  image_compression: 0.75
  held_out_share: 0.03
  cloning:
    max_steps: 18000
    batch_size: 512
    optimizer: muon
    learning_rate: 1.5e-3

  max_steps: 1475000
  # An update learns from about two dozen episodes' worth of play.
  num_envs: 24
  buffer_size: 98304
  time_horizon: 4500
  stall_ticks: 2000
  batch_size: 2048
  num_epoch: 2
  lambd: 0.95
  # A few hundred episodes give a noisy gradient. Larger steps, or a looser tie, make a good clone worse.
  frozen_parts: [image_encoder, blind_branches]
  learning_rate: 2.5e-4
  critic_learning_rate: 1.0e-3
  critic_lambd: 0.99
  critic_warmup_steps: 100000
  beta: 0
  clone_kl_strength: 0.1
  summary_freq: 32768
  reward_signals:
    extrinsic:
      strength: 0.002
      gamma: 0.999
    # The task's own rewards are too few to learn from in 8,000,000 ticks.
    gathering:
      gamma: 0.99
      # Without it, PPO hurries down into the bedrock.
      foresight: 0.4
  # Enough to tell a model that is 40 points worse from one that is 80 better, for a quarter of the ticks.
  validation:
    episodes: 56

# These tasks have nothing to transplant and no reward for gathering, so their own reward is all there is.
MineRLTreechop-v0: &without_items
  transplant_share: 0
  reward_signals:
    extrinsic:
      strength: 0.1
MineRLNavigate-v0: *without_items
MineRLNavigateDense-v0: *without_items
MineRLNavigateExtreme-v0: *without_items
MineRLNavigateExtremeDense-v0: *without_items
