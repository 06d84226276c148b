# A model of the front half from a table of faces alone, on ImageNet's ResNet-18.
# The first filters are generic, and their gradients would cost a fifth of a step on a CPU.
frozen: [visual.backbone.conv1, visual.backbone.bn1]
crop: {scale: 1.3}  # the ears and crown tell how a profile is tilted
data: {balance: 0.38, person_cap: 20}
augment:
  roll_deg: 16
  zoom: [0.86, 1.22]
  shift: 0.045
  outliers: 0.05
  occlusion: 0.25
  degradation: 0.13
  sculpting: 0.6
  turn_deg: 7
  youth: 1
  relighting: 0.2
