# Two exhibits, one on each side of the camera, in its optical frame: x right, y down, z ahead.
/**/head_pose:
  ros__parameters:
    targets:
      painting: {position_m: [-1.5, 0.0, 0.0], width_m: 1.0, height_m: 0.8}
      statue: {position_m: [1.5, 0.0, 0.0], size_m: 0.6}
