# models/tokenhpe_11: the teacher with half of its backbone's work removed, and taught again
base: compact_agree
architecture: {backbone_inner_share: 0.5}
init: runs/teacher.safetensors
teacher: runs/teacher.safetensors
seed: 5
agreement_weight: 0.5
schedule: {epochs: 25, learning_rate: 7.0e-4, weight_decay: 0.05, average_from: 21}
