# One second of a sunny street with many key frames, for `simgen view --animation`
maps: [midtown]
seed: 3
regions: 1
duration_s: 1

rig:
  width: 288
  height: 216
  baseline_m: 0.09

mount:
  pitch_deg: 6

frames:
  rate_hz: 32
  labels: []

weather:
  time_of_day_h: 11
  cloudiness: 0.25
  visibility_m: 6000
  wetness: 0

traffic:
  vehicles: 1.5
  walkers: 2
