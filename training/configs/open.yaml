# models/tokenhpe_open: the same again, with the second stage's better labels.
base: open_taught
init: runs/open_taught/average.safetensors
seed: 2
both_ways: true
# Labels that the model made hide its error: `open_taught`'s, about each axis, on unseen frontal renders.
covariance_floor_deg: 2.7
data:
  more:
    fairface: {root: data/open/labels/open_taught/fairface.csv}
    pointing04: {root: data/open/labels/open_taught/pointing04.csv}
augment: {backgrounds: 0.05}
schedule: {epochs: 15, learning_rate: 8.0e-4, last_rate_share: 0, average_from: 12}
training_data: >-
  From random weights: renders of MakeHuman, drawn rooms, and faces from FairFace and Pointing'04,
  model-labelled by its own earlier stages
