architecture:
  backbone: null
  backbone_stage: 3
  backbone_inner_share: 1.0
  patch_size: 8
  positions: sine
  regions: 0
  width: 8
  depth: 2
  heads: 1
  head_width: 4
  mlp_width: 8
  activation: tanh
  dropout: 0.0
  attention_scale: null
  face_outputs: true
crop:
  size_px: 16
  channels: 1
  normalisation: per_crop
  growth:
  - 0.0
  - 0.0
  - 0.0
  - 0.0
  side: longer
  scale: 1.3
  forehead: 0.22
data:
  dataset: csv
  root: faces
  reposed_root: faces
  reposed_share: 0.1
  balance: 0.38
  person_cap: 20
  validation_share: 0.2
augment:
  mirror: true
  roll_deg: 16.0
  zoom:
  - 0.86
  - 1.22
  shift: 0.045
  outliers: 0.05
  borders: 0.2
  occlusion: 0.25
  degradation: 0.13
  sculpting: 0.6
  turn_deg: 7.0
  reshape: 0.05
  youth: 1.0
  relighting: 0.2
  backgrounds: 0.0
schedule:
  epochs: 3
  epoch_faces: null
  batch: 4
  optimiser: muon
  learning_rate: 0.0015
  weight_decay: 0.05
  warmup_steps: 2
  tenfold_drops: null
  last_rate_share: 0.0
  average_from: null
  clip_norm: 1.0
prediction_weight: 0.65
agreement_weight: 0.0
pretrained: false
init: null
teacher: null
frozen: []
seed: 0
mixed_precision: true
covariance_scale: 1.0
training_data: not stated
licence: not stated
