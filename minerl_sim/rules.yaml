# Minecraft 1.11.2 as MineRL runs it. Lengths are in blocks, times in ticks, angles in degrees.
body:
  half_width: 0.3
  height: 1.8
  eye_height: 1.62
  sneaking_eye_height: 1.54
  gravity: 0.08
  vertical_drag: 0.98
  jump_speed: 0.42
  jump_delay: 10
  key_strength: 0.98
  ground_acceleration: 0.1
  ground_friction: 0.546
  air_acceleration: 0.02
  air_friction: 0.91
  sprint_factor: 1.3
  sprint_jump_boost: 0.2
  sneak_factor: 0.3
  swim_acceleration: 0.02
  swim_lift: 0.04
  sink_rate: 0.02
  water_friction: 0.8
  lava_friction: 0.5
  climb_out_speed: 0.3

health:
  full: 20
  safe_fall: 3
  hurt_delay: 10
  air: 300
  drowning_damage: 2   # per second
  lava_damage: 4
  burn_time: 300
  food: 25             # 20 shown and 5 of saturation; nothing can be eaten
  food_to_heal: 18
  food_to_sprint: 7
  heal_period: 80
  # In food points.
  heal_cost: 1.5
  sprint_cost: 0.025   # per block
  jump_cost: 0.0125
  sprint_jump_cost: 0.05
  break_cost: 0.00125

interaction:
  reach: 4.5
  ticks_per_hardness: 30
  ticks_per_hardness_unharvested: 100
  break_slowdown: 5    # applies off the ground, and again with the head under water
  break_delay: 5
  station_reach: 5
  half_fov: 65
  slots: 36
  stack: 64

drops:
  half_size: 0.125
  gravity: 0.04
  drag: 0.98
  ground_friction: 0.588
  pickup_delay: 10
  pickup_reach: 1      # beyond the body, sideways
  pickup_height: 0.5   # beyond the body, up and down
  lifetime: 6000

flow:
  fall_delay: 3
  water_delay: 5
  lava_delay: 30
  spread: 3

clock: {start: 6000, day: 24000}

tools:
  wooden_axe:     {kind: axe, tier: 1, speed: 2, durability: 59}
  wooden_pickaxe: {kind: pickaxe, tier: 1, speed: 2, durability: 59}
  stone_axe:      {kind: axe, tier: 2, speed: 4, durability: 131}
  stone_pickaxe:  {kind: pickaxe, tier: 2, speed: 4, durability: 131}
  iron_axe:       {kind: axe, tier: 3, speed: 6, durability: 250}
  iron_pickaxe:   {kind: pickaxe, tier: 3, speed: 6, durability: 250}

# What a block sometimes drops in place of its usual item.
rare_drops:
  leaves:     {item: sapling, probability: 0.05}
  tall_grass: {item: wheat_seeds, probability: 0.125}
  gravel:     {item: flint, probability: 0.1}

# The block that a dropped item is drawn as, where it is not the block of the same name.
drop_appearance:
  coal: coal_ore
  diamond: diamond_block
  dye: lapis_ore
  flint: gravel
  redstone: redstone_ore
  sapling: leaves
  stone: andesite
  wheat_seeds: leaves
