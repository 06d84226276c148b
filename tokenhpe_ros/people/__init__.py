"""Identity, fusion, filtering, attention, gestures and events, for any number of cameras.

Each person has a slot: their row in every array here.
"""

MAX_PEOPLE = 512  # in view or remembered; the longest unseen makes room
