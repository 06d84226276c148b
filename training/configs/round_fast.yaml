# models/tokenhpe_fast: the thin model, taught by the 11-region one.
base: round_thin
init: runs/round_thin/average.safetensors
teacher: runs/round_11/average.safetensors
seed: 4
agreement_weight: 0.5
data: {more: {renders: {share: 0.22}}}
schedule: {epochs: 6, learning_rate: 3.0e-4, average_from: 4}
