# models/head_detector_open: goes on with real faces that `open_start` framed, and its own mistakes.
base: open_detector_start
init: runs/open_detector_start/last.safetensors
seed: 1
data:
  portraits_root: null
  faces_root:
    - data/open/labels/open_start/fairface.csv
    - data/open/labels/open_start/pointing04.csv
augment: {empty: 0.2, mined: 0.55, pasted: 0.4}
schedule: {epochs: 18, batch: 48, learning_rate: 1.8e-3, weight_decay: 0.1, last_rate_share: 0}
training_data: >-
  From random weights: drawn rooms with renders of MakeHuman; pasted into them, faces from FairFace
  and Pointing'04, model-labelled by the open pose model
