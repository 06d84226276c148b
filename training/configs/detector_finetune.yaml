# What `train --init DETECTOR` uses without --config. The widths come from the checkpoint.
task: detector
pull_to_start: 0.002
data: {validation_share: 0.15}
schedule: {epochs: 10, epoch_faces: 4800, batch: 48, optimiser: adamw, learning_rate: 2.0e-4}
