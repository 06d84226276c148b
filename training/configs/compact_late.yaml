# The third stage of the shipped models: the final crop, and faces sculpted anew at each draw.
base: compact
init: runs/compact_middle/last.safetensors
seed: 3
data: {root: data/faces, reposed_root: data/reposed, reposed_share: 0.1, validation_share: 0.01}
schedule:
  epochs: 28
  epoch_faces: 24000
  batch: 96
  learning_rate: 6.0e-4
  weight_decay: 0.12
  warmup_steps: 30
  average_from: 10
training_data: >-
  24,590 faces from LFW, CFP, YouTube Faces, Pointing'04, 300W-LP, LFPW and FaceSynthetics, most of
  them model-labelled, and copies re-posed in 3D; backbone pretrained on ImageNet-1k
licence: Non-commercial research only, as the training data
