# A first look: a training and a test map, 5x5 small views, and a preview to open
maps: [downtown, midtown]
preview: true
regions: 1
duration_s: 0.3

rig:
  width: 173
  height: 130
  baseline_m: [0.06, 0.09]

frames:
  rate_hz: 10
  labels: [depth, semantic, instance, flow]

weather:
  time_of_day_h: [11.7, 12.3]
  cloudiness: 0.2
  visibility_m: 4000
  wetness: 0
