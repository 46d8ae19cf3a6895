# Minecraft 1.11.2's blocks. A block's id is its place in this list.
#   hardness  negative if it cannot be broken
#   tool      the kind that breaks it faster
#   tier      the lowest tool tier that yields the drop: 0 hand, 1 wood, 2 stone, 3 iron
#   solid     stops the player
#   opaque    hides what is behind it
#   absorbs   light levels (of 15) lost on entering it; light loses at least 1, except sunlight going straight down
#   light     the light level that it emits, of 15
defaults: {tool: null, tier: 0, drop: null, solid: true, opaque: true, falls: false, absorbs: 15, light: 0}
blocks:
  air:            {hardness: -1, solid: false, opaque: false, absorbs: 0}
  stone:          {hardness: 1.5, tool: pickaxe, tier: 1, drop: cobblestone}
  grass:          {hardness: 0.6, tool: shovel, drop: dirt}
  dirt:           {hardness: 0.5, tool: shovel, drop: dirt}
  cobblestone:    {hardness: 2, tool: pickaxe, tier: 1, drop: cobblestone}
  bedrock:        {hardness: -1}
  water:          {hardness: -1, solid: false, opaque: false, absorbs: 3}
  lava:           {hardness: -1, solid: false, light: 15}
  sand:           {hardness: 0.5, tool: shovel, drop: sand, falls: true}
  gravel:         {hardness: 0.6, tool: shovel, drop: gravel, falls: true}
  granite:        {hardness: 1.5, tool: pickaxe, tier: 1, drop: stone}
  diorite:        {hardness: 1.5, tool: pickaxe, tier: 1, drop: stone}
  andesite:       {hardness: 1.5, tool: pickaxe, tier: 1, drop: stone}
  coal_ore:       {hardness: 3, tool: pickaxe, tier: 1, drop: coal}
  iron_ore:       {hardness: 3, tool: pickaxe, tier: 2, drop: iron_ore}
  gold_ore:       {hardness: 3, tool: pickaxe, tier: 3, drop: gold_ore}
  redstone_ore:   {hardness: 3, tool: pickaxe, tier: 3, drop: redstone}
  lapis_ore:      {hardness: 3, tool: pickaxe, tier: 2, drop: dye}
  diamond_ore:    {hardness: 3, tool: pickaxe, tier: 3, drop: diamond}
  log:            {hardness: 2, tool: axe, drop: log}
  birch_log:      {hardness: 2, tool: axe, drop: log}
  leaves:         {hardness: 0.2, absorbs: 1}
  tall_grass:     {hardness: 0, solid: false, opaque: false, absorbs: 0}
  crafting_table: {hardness: 2.5, tool: axe, drop: crafting_table}
  furnace:        {hardness: 3.5, tool: pickaxe, tier: 1, drop: furnace}
  torch:          {hardness: 0, drop: torch, solid: false, opaque: false, absorbs: 0, light: 14}
  diamond_block:  {hardness: 5, tool: pickaxe, tier: 3, drop: diamond_block}

# Veins replace stone, in this order. Each 16 x 16 chunk gets `tries` veins, which start at a height from
# `low` up to but not including `high`: evenly, or most often in the middle if `peaked`.
# `size` is the game's setting, which scales a vein's length and radius; it is not a count of blocks.
# `radius_scale` trims our veins to the game's mean blocks per chunk: 140 coal, 77 iron, 8 gold.
ores:
  dirt:         {size: 33, tries: 10, low: 0, high: 256}
  gravel:       {size: 33, tries: 8, low: 0, high: 256}
  diorite:      {size: 33, tries: 10, low: 0, high: 80}
  granite:      {size: 33, tries: 10, low: 0, high: 80}
  andesite:     {size: 33, tries: 10, low: 0, high: 80}
  coal_ore:     {size: 17, tries: 20, low: 0, high: 128, radius_scale: 0.85}
  iron_ore:     {size: 9, tries: 20, low: 0, high: 64, radius_scale: 0.8}
  gold_ore:     {size: 9, tries: 2, low: 0, high: 32, radius_scale: 0.9}
  redstone_ore: {size: 8, tries: 8, low: 0, high: 16}
  diamond_ore:  {size: 8, tries: 1, low: 0, high: 16}
  lapis_ore:    {size: 7, tries: 1, low: 0, high: 32, peaked: true}
