# Goes on with the portraits and the heads in scenes, as the first teacher labelled them.
base: teacher_start
init: runs/teacher_start/last.safetensors
seed: 1
data:
  more:
    renders: {share: 0.33}
    portraits: {root: data/labels/first_fairface.csv, share: 0.1}
    heads: {root: data/labels/first_scenes.csv, share: 0.22, eye_span_m: 0.09}
schedule: {epochs: 3, learning_rate: 4.0e-4, warmup_steps: 100}
training_data: >-
  Faces from LFW, CFP, YouTube Faces, Pointing'04, 300W-LP, LFPW, FaceSynthetics and FairFace, and
  heads from SCUT-HEAD, WIDER FACE and two Kaggle sets, model-labelled by a teacher on DINOv2;
  renders of MakeHuman; empty rooms from Houses and 15 Scenes
