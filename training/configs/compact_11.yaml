# Learns one answer for a face, however it is framed. models/tokenhpe_11 is the mean of the result
# and `init`, which scores better than either.
base: compact_late
init: runs/compact_late/average.safetensors
seed: 4
agreement_weight: 1.2
augment: {zoom: [0.86, 1.38], shift: 0.06}
schedule: {epochs: 13, learning_rate: 4.0e-4, average_from: 7}
