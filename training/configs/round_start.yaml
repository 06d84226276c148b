# The front half's model learns the other sides from renders.
base: compact
init: runs/front/tokenhpe_11.safetensors
architecture: {all_round: true, size_output: true}
data:
  root: data/faces
  eye_span_m: 0.09
  validation_share: 0.01
  scenes_root: data/scenes
  decoys_root: data/labels/decoys.csv
  more:
    renders: {root: data/pose_renders, share: 0.45}
augment: {zoom: [0.86, 1.35], shift: 0.05, any_roll: 0.02, slips: 0.03, head_boxes: 0.2, backgrounds: 0.06, sculpting: 0.3}
schedule: {epochs: 10, epoch_faces: 24000, batch: 96, learning_rate: 5.0e-4, weight_decay: 0.1, warmup_steps: 30}
