# models/tokenhpe_9: the 11-region model without two of its tokens, tuned on a fixed backbone
base: compact_11
architecture: {regions: 9}
init: runs/compact_11/average.safetensors
teacher: runs/compact_11/average.safetensors
frozen: [visual.backbone]
seed: 2
schedule: {epochs: 2, learning_rate: 1.0e-4, average_from: 2}
