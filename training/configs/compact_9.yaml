# models/tokenhpe_9: the 11-region model without two of its tokens, tuned on a fixed backbone
base: compact_11
architecture: {regions: 9}
init: runs/compact_11/blend.safetensors
teacher: runs/compact_11/blend.safetensors
frozen: [visual.backbone]
seed: 2
agreement_weight: 0.5
schedule: {epochs: 1, learning_rate: 1.0e-4, average_from: 1}
