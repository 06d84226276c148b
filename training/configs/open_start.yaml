# models/tokenhpe_open's first stage: random weights, and renders alone.
architecture:
  backbone: plain
  plain_stages: [[32, 2], [80, 3], [160, 3]]
  activation: relu
  all_round: true
  size_output: true
crop: {size_px: 64, scale: 1.3}  # a render's face has no more pixels than this
pretrained: false
focus: 1
surface_weight: 0.5
covariance_floor_deg: 1.3
data:
  root: data/open/renders
  balance: -0.3  # the renders' steep views are many, and would take a small model's whole effort
  backs: 0.45
  validation_share: 0.01
  scenes_root: data/open/rooms
augment:  # mild, since a render's own light and clothes already hide much
  roll_deg: 12
  zoom: [0.86, 1.3]
  shift: 0.045
  outliers: 0.02
  head_boxes: 0.12
  borders: 0.15
  occlusion: 0.05
  degradation: 0.07
  backgrounds: 0.04
schedule:
  epochs: 14
  epoch_faces: 24000
  batch: 64
  learning_rate: 2.5e-3
  last_rate_share: 0.2
  weight_decay: 0.08
  average_from: 13
