# A robot with a moving head, and two things that people may look at.
/**/head_pose:
  ros__parameters:
    fixed_frame: odom
    robot_frame: head_link
    targets:
      tablet:
        frame: tablet_link
        size_m: 0.25
      poster:  # no frame: a place in the camera's optical frame, which needs no TF
        position_m: [0.8, 0.0, 0.0]
        size_m: 0.6
