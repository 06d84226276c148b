# Short enough to repeat over seeds on one CPU core: about two minutes a run.
base: compact_plain
architecture: {face_outputs: false}
augment: {zoom: [0.9, 1.2], outliers: 0.03, occlusion: 0.1, degradation: 0.1}
schedule: {epochs: 1, epoch_faces: 9600, optimiser: adamw, warmup_steps: 15}
