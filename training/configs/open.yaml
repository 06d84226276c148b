# models/tokenhpe_open: the same again, with the second stage's better labels.
base: open_taught
init: runs/open_taught/average.safetensors
seed: 2
data:
  more:
    fairface: {root: data/open/labels/open_taught/fairface.csv}
    pointing04: {root: data/open/labels/open_taught/pointing04.csv}
schedule: {epochs: 20, learning_rate: 1.5e-3, last_rate_share: 0, average_from: 18}
training_data: >-
  From random weights: renders of MakeHuman, drawn rooms, and faces from FairFace and Pointing'04,
  model-labelled by its own earlier stages
