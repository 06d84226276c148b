# The 11-region model. Copy this, and give it to the launch file as params_file.
# docs/node.md lists every parameter.
/**/head_pose:
  ros__parameters:
    regions: 11
