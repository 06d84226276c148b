# TokenHPE-E as in the paper, protocol 1. It names no optimiser; the authors' code uses Adam.
architecture:
  backbone: vit_base_patch16_224.augreg_in21k
  regions: 11
  width: 128
  depth: 12
  heads: 12
  head_width: 16  # not stated; the released checkpoint's
  mlp_width: 384  # not stated; the released checkpoint's
  activation: tanh
  positions: sine
  face_outputs: false
crop:  # the released checkpoint's margins; the paper keeps 224 of 240 pixels
  size_px: 224
  channels: 3
  normalisation: imagenet
  growth: [0.4, 0.4, 0.56, 0.168]
  side: shorter
  scale: 0.933
  forehead: 0
pretrained: false  # as the paper says; true starts the ViT from ImageNet-21k
prediction_weight: 0.65
data: {dataset: 300w_lp, root: data/300W_LP, balance: 0}
augment:  # the paper's random crop, and mirroring
  {mirror: true, shift: 0.02, zoom: [1, 1], roll_deg: 0, outliers: 0, borders: 0, occlusion: 0, degradation: 0}
schedule:
  epochs: 120
  batch: 64
  optimiser: adamw
  weight_decay: 0
  learning_rate: 1.0e-4
  warmup_steps: 0
  tenfold_drops: [30, 60]
  clip_norm: null
training_data: 300W-LP
licence: Non-commercial research only, as 300W-LP
