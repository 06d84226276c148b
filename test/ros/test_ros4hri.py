"""REP-155's faces in, and the frames that libhri reads out."""

import numpy as np
import pytest
from helpers import LEFT, PAIR, RIGHT

hri = pytest.importorskip("hri_msgs.msg")


@pytest.fixture
def tracked(rig):
    rig.start(face_source="ros4hri")
    publisher = rig.node.create_publisher(hri.IdsList, "/humans/faces/tracked", 1)
    rig.wait(publisher.get_subscription_count)
    return publisher


def show(rig, tracked, boxes, also_tracked=()):
    """Sends frames until /tf holds exactly these people, and returns their frames' x."""
    kind = hri.NormalizedRegionOfInterest2D
    regions = {n: rig.node.create_publisher(kind, f"/humans/faces/{n}/roi", 1) for n in boxes}

    def send():
        header = rig.send(PAIR, None)
        tracked.publish(hri.IdsList(header=header, ids=[*boxes, *also_tracked]))
        for name, box in boxes.items():
            x0, y0, x1, y1 = np.divide(box, (640, 480) * 2).tolist()
            regions[name].publish(kind(header=header, xmin=x0, ymin=y0, xmax=x1, ymax=y1, c=1.0))

    def frames():
        transforms = [t for tf in rig.received["/tf"][-1:] for t in tf.transforms]
        return {t.child_frame_id: t.transform.translation.x for t in transforms}

    expected = {f"{part}_{name}" for name in boxes for part in ("face", "gaze")}
    rig.wait(lambda: frames().keys() == expected, send)
    return frames()


def test_frames_take_the_trackers_ids_and_leave_with_them(rig, tracked):
    x_m = show(rig, tracked, {"abcde": LEFT.box, "fghij": RIGHT.box}, ["silent", "7 up"])
    assert x_m["face_abcde"] < 0 < x_m["face_fghij"]
    assert "'7 up' is no legal topic name" in rig.log
    assert show(rig, tracked, {"fghij": RIGHT.box})["face_fghij"] > 0


def test_a_thousand_ids_come_and_go_and_leave_nothing(rig, tracked):
    def subscriptions():
        topics = rig.node.get_subscriber_names_and_types_by_node("head_pose", rig.namespace)
        return {topic.split("/")[3] for topic, _ in topics if topic.endswith("/roi")}

    show(rig, tracked, {"first": LEFT.box})
    for ids in [*([f"f{i}" for i in range(n, n + 50)] for n in range(0, 1000, 50)), []]:
        tracked.publish(hri.IdsList(ids=ids))
        rig.wait(lambda ids=ids: subscriptions() == set(ids))
    show(rig, tracked, {"last": LEFT.box})
    assert "Error" not in rig.log
