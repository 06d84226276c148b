# What `train --init` uses without --config. The architecture and crop come from the checkpoint.
data: {validation_share: 0.15}
schedule: {epochs: 10, batch: 32, optimiser: adamw, learning_rate: 1.0e-4, warmup_steps: 20}
