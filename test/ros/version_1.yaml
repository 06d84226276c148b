# Every parameter of release 0.1.
/**/head_pose:
  ros__parameters:
    eye_span_m: 0.09
    field_of_view_deg: 60.0
    min_confidence: 0.5
    max_rotation_error_deg: 20.0
    max_faces: 64
    follow_s: 60.0
    keep_id_s: 1.0
    id_prefix: ''
    smoothing: 1.0
    eye_movement_deg: 10.0
    dwell_s: 0.3
    robot_size_m: 0.4
    regions: 11
    model: ''
    device: auto
    threads: 1
    autostart: true
    face_source: detections
    face_classes: [face]
    boxes_width: 0
    boxes_height: 0
    stamp_tolerance_s: 0.02
    image_geometry: auto
    optical_frame: ''
    fixed_frame: ''
    robot_frame: ''
    targets:
      poster:
        position_m: [0.8, 0.0, 0.0]
        size_m: 0.6
      tablet: {frame: tablet_link, size_m: 0.25}
