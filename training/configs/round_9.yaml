# models/tokenhpe_9: the 11-region model without two of its tokens, tuned on a fixed backbone.
base: round_11
architecture: {regions: 9}
init: runs/round_11/average.safetensors
teacher: runs/round_11/average.safetensors
frozen: [visual.backbone]
seed: 2
schedule: {epochs: 1, learning_rate: 1.5e-4, average_from: 1}
