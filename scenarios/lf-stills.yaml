# 9x9 RGB light fields at 512x512, one every 10 s of each drive, with no events
events: false

rig:
  rows: 9
  cols: 9
  width: 512
  height: 512
  baseline_m: [0.01, 0.04]

frames:
  rate_hz: 0.1
  labels: [depth]
