# Every map in short, small clips: about 10 minutes on two cores
preview: true
regions: 1
duration_s: 1

rig:
  width: 173
  height: 130

frames:
  rate_hz: 4
