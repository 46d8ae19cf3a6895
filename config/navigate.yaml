# Follows the compass to the diamond block.
# docs/reference/settings.md explains each key.
extends: treechop
default:
  env: MineRLNavigate-v0
  demonstrations:
    max_total_steps: 60000
  stall_ticks: null
  reward_signals:
    extrinsic:
      strength: 0.02
      gamma: 0.995
