# models/tokenhpe_fast: tokenhpe_11 with half of its backbone removed, and taught again
base: compact_11
architecture: {backbone_inner_share: 0.5}
init: runs/compact_11/blend.safetensors
teacher: runs/compact_11/blend.safetensors
seed: 5
agreement_weight: 0.5
schedule: {epochs: 25, learning_rate: 7.0e-4, weight_decay: 0.05, average_from: 21}
