# models/tokenhpe_9, from the 11-region model's backbone and blocks
base: compact_11
architecture: {regions: 9}
init: runs/compact_11/last.safetensors
seed: 2
schedule: {epochs: 3, learning_rate: 2.0e-4}
