# What `train --init` uses without --config. The architecture and crop come from the checkpoint.
pull_to_start: 0.02
data: {validation_share: 0.15}
schedule: {epochs: 10, batch: 32, optimiser: adamw, learning_rate: 3.0e-5, warmup_steps: 10, weight_decay: 0}
