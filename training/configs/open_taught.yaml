# Goes on with real faces, as the first stage labelled them, and with the detector's mistakes.
base: open_start
init: runs/open_start/average.safetensors
seed: 1
surface_weight: 0.3
data:
  scenes_root: data/open/scenes
  decoys_root: data/open/labels/decoys.csv
  more:
    fairface: {root: data/open/labels/open_start/fairface.csv, share: 0.22, balance: 0.5}
    pointing04: {root: data/open/labels/open_start/pointing04.csv, share: 0.06, balance: 0}
augment:
  roll_deg: 14
  outliers: 0.03
  any_roll: 0.01
  slips: 0.01
  occlusion: 0.12
  degradation: 0.1
  sculpting: 0.3
  turn_deg: 6
  relighting: 0.06
  backgrounds: 0.08
schedule: {epochs: 16, learning_rate: 1.5e-3, last_rate_share: 0.4, average_from: 13}
