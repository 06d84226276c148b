# The first teacher: real faces and renders, on a backbone that already knows what hair looks like.
architecture:
  backbone: vit_small_patch14_dinov2.lvd142m
  all_round: true
  size_output: true
  activation: gelu
crop: {size_px: 126, growth: [0, 0.2, 0, 0], scale: 1.3}  # a back is read from its ears and neck
data:
  root: data/faces
  eye_span_m: 0.09
  balance: 0.38
  person_cap: 20
  validation_share: 0.01
  scenes_root: data/scenes
  decoys_root: data/labels/decoys.csv
  more:
    renders: {root: data/pose_renders, share: 0.55}
augment:
  roll_deg: 14
  zoom: [0.86, 1.35]
  shift: 0.05
  outliers: 0.04
  any_roll: 0.03
  slips: 0.03
  head_boxes: 0.2
  occlusion: 0.25
  degradation: 0.2
  backgrounds: 0.04
schedule:
  epochs: 5
  epoch_faces: 320000
  batch: 320
  optimiser: adamw
  learning_rate: 7.0e-4
  backbone_rate_share: 0.1
  warmup_steps: 200
training_data: >-
  Faces from LFW, CFP, YouTube Faces, Pointing'04, 300W-LP, LFPW and FaceSynthetics, most of them
  model-labelled, and renders of MakeHuman; backbone from DINOv2
licence: Non-commercial research only, as the training data
