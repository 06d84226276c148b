# The front half's model with half the channels inside each block learns the other sides.
base: round_11
architecture: {backbone_inner_share: 0.5}
init: runs/front/tokenhpe_fast.safetensors
seed: 3
agreement_weight: 0
data: {more: {renders: {share: 0.3}}}
schedule: {epochs: 13, learning_rate: 5.0e-4, weight_decay: 0.05, average_from: 10}
