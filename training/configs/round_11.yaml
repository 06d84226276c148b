# models/tokenhpe_11: goes on with real heads from every side, as the first stage labelled them.
base: round_start
init: runs/round_start/last.safetensors
seed: 1
agreement_weight: 0.8
covariance_floor_deg: 1.3
data:
  more:
    renders: {share: 0.24}
    portraits: {root: data/labels/fairface.csv, share: 0.06}
    heads: {root: data/labels/scenes.csv, share: 0.14, eye_span_m: 0.09}
augment: {sculpting: 0.5, backgrounds: 0.05}
schedule: {epochs: 15, learning_rate: 3.5e-4, average_from: 9}
training_data: >-
  Faces from LFW, CFP, YouTube Faces, Pointing'04, 300W-LP, LFPW, FaceSynthetics and FairFace, and
  heads from SCUT-HEAD, WIDER FACE and two Kaggle sets, most of them model-labelled; renders of
  MakeHuman; empty rooms from Houses and 15 Scenes; backbone pretrained on ImageNet-1k
licence: Non-commercial research only, as the training data
