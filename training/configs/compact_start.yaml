# The first stage of the shipped models: a wider view, and a learning rate that stays high.
base: compact_plain
crop: {size_px: 96, scale: 1.2, forehead: 0}
data: {root: data/faces, reposed_root: data/reposed, reposed_share: 0.33, validation_share: 0.01}
augment: {roll_deg: 14, zoom: [0.9, 1.45], degradation: 0.17, occlusion: 0.27}
schedule: {epochs: 8, epoch_faces: 24000, batch: 96, learning_rate: 1.0e-3, last_rate_share: 0.75}
