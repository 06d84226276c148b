# The head detector's first stage: from random weights, at a learning rate that stays high.
task: detector
data:
  root: data/scenes
  faces_root: data/faces
  portraits_root: data/fairface
  renders_root: data/renders
schedule:
  epochs: 8
  epoch_faces: 48000
  batch: 48
  learning_rate: 3.0e-3
  weight_decay: 0.05
  last_rate_share: 0.667
