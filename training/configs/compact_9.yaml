# models/tokenhpe_9: new tokens and a new head on the 11-region model's backbone
base: compact_11
architecture: {regions: 9}
init: runs/compact_11/last.safetensors
frozen: [visual.backbone]
seed: 2
schedule: {epochs: 4, learning_rate: 5.0e-4}
