# lfe-syn through a real sensor's faults: v2e's noisy preset, and hot pixels
sensor:
  model: v2e
  preset: noisy
  hot_pixel_fraction: 0.0001
