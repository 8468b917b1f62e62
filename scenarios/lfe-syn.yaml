# The S2D-LFE paper's data set: 18 maps x 9 regions x 60 s, 5x5 event cameras at 346x260
# These are the defaults, so a scenario of your own needs only the keys that differ.
world: builtin
seed: 0
maps: all
regions: 9
duration_s: 60

rig:
  rows: 5
  cols: 5
  width: 346
  height: 260
  fov_deg: 70
  baseline_m: [0.03, 0.09]  # A pair is a range; each clip draws its own value.

sensor:
  model: ideal
  threshold_pos: [0.10, 0.15]
  threshold_neg: [-0.15, -0.10]
  domain: display

sampling:
  max_motion_px: 1.0
  max_rate_hz: 2000

frames:
  rate_hz: 2
  labels: [depth, semantic]

weather:
  time_of_day_h: [8, 16.5]
  cloudiness: [0, 0.7]
  visibility_m: mixed
  wetness: mixed

traffic:
  vehicles: [0.6, 1.4]
  walkers: [0.6, 1.4]
