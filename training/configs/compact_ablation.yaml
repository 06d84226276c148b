# Small enough to train until its error levels off, over seeds, on one CPU core.
architecture:
  backbone: plain
  plain_stages: [[24, 1], [48, 2], [96, 3]]
  width: 64
  heads: 2
  mlp_width: 128
  face_outputs: false
crop: {size_px: 64, scale: 1.2}
data: {balance: 0.38, person_cap: 20}
augment: {zoom: [0.9, 1.2], shift: 0.04, outliers: 0.02, occlusion: 0.1, degradation: 0.1}
schedule: {epochs: 20, epoch_faces: 24000, batch: 96, learning_rate: 3.0e-3, warmup_steps: 30}
