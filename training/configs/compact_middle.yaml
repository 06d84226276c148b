# The second stage of the shipped models: the final input size, and many re-posed faces.
base: compact_plain
init: runs/compact_start/last.safetensors
seed: 1
data: {root: data/faces, reposed_root: data/reposed, reposed_share: 0.3, validation_share: 0.01}
augment: {roll_deg: 14, degradation: 0.14, occlusion: 0.24, outliers: 0.06}
schedule: {epochs: 25, epoch_faces: 24000, batch: 96, learning_rate: 7.0e-4, warmup_steps: 30}
