# models/tokenhpe_11: from random weights, on the teacher's labels and its answers for warped crops.
base: teacher
init: null
teacher: runs/teacher/last.safetensors
teacher_copies: 2
seed: 2
architecture:
  backbone: plain
  plain_stages: [[32, 2], [96, 3], [160, 4], [256, 2]]
  activation: relu
crop: {size_px: 96}
data:
  root: data/labels/faces.csv
  more:
    renders: {share: 0.28}
    portraits: {root: data/labels/fairface.csv, share: 0.12}
    heads: {root: data/labels/scenes.csv, share: 0.2}
augment: {degradation: 0.15, backgrounds: 0.08}
schedule:
  epochs: 20
  epoch_faces: 256000
  batch: 256
  optimiser: muon
  learning_rate: 2.0e-3
  backbone_rate_share: 1
  weight_decay: 0.1
