# models/tokenhpe_fast: two fifths of the arithmetic.
base: student_11
architecture:
  plain_stages: [[32, 1], [64, 3], [128, 4], [192, 2]]
  width: 96
  heads: 3
  mlp_width: 192
crop: {size_px: 80}
seed: 4
teacher_copies: 1
schedule: {weight_decay: 0.06}
