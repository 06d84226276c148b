# models/tokenhpe_11
base: compact
init: runs/compact_start/last.safetensors
seed: 1
data: {root: data/faces, reposed_root: data/reposed, reposed_share: 0.3, validation_share: 0.01}
augment: {roll_deg: 14, degradation: 0.14, occlusion: 0.24, outliers: 0.06}
schedule: {epochs: 25, epoch_faces: 24000, batch: 96, learning_rate: 7.0e-4, warmup_steps: 30}
training_data: >-
  24,590 faces from LFW, CFP, YouTube Faces, Pointing'04, 300W-LP, LFPW and FaceSynthetics, most of
  them model-labelled, and copies re-posed in 3D; backbone pretrained on ImageNet-1k
licence: Non-commercial research only, as the training data
