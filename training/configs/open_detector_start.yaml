# models/head_detector_open's first stage: drawn rooms, with renders and FairFace pasted in.
task: detector
data:
  root: data/open/scenes
  portraits_root: data/open/fairface
  renders_root: data/open/renders
augment: {pasted: 0.45, crop_px: 160}
schedule:
  epochs: 8
  epoch_faces: 24000
  batch: 48
  learning_rate: 3.0e-3
  weight_decay: 0.05
  last_rate_share: 0.667
