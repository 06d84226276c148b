# The shipped models' size, with the defaults of training/config.py.
pretrained: true
# The first filters are generic, and their gradients would cost a fifth of a step on a CPU.
frozen: [visual.backbone.conv1, visual.backbone.bn1]
