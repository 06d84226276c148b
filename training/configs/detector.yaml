# models/head_detector: goes on from the first stage, with its mistakes in empty rooms.
base: detector_start
init: runs/detector_start/last.safetensors
seed: 1
augment: {empty: 0.2, mined: 0.55, pasted: 0.22}
schedule: {epochs: 28, batch: 96, learning_rate: 2.0e-3, weight_decay: 0.1, last_rate_share: 0}
training_data: >-
  Scenes from SCUT-HEAD, WIDER FACE, two Kaggle sets of masks and hard hats, Houses and 15 Scenes;
  pasted into them, the pose model's faces (model-labelled), FairFace, and renders of MakeHuman
licence: Non-commercial research only, as the training data
