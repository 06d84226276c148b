# models/tokenhpe_9: the 11-region model without two of its tokens, tuned on a fixed backbone.
base: student_11
architecture: {regions: 9}
init: runs/student_11/last.safetensors
frozen: [visual.backbone]
seed: 3
schedule: {epochs: 1, learning_rate: 1.5e-4, warmup_steps: 30}
