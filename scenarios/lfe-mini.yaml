# Every map in short, small clips: about 4 minutes on two cores
preview: true
regions: 1
duration_s: 1.4

rig:
  width: 128
  height: 96

frames:
  rate_hz: 5
