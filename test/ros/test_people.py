"""Attender, events and targets through the node; the node for several cameras; the greeter."""

import sys

import numpy as np
import pytest
from geometry_msgs.msg import Twist
from helpers import PERSON, PICTURE, ROOT
from rclpy.qos import DurabilityPolicy, QoSProfile
from recordings import transform
from ros_helpers import heads_for, set_parameter, xyz
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3D, Detection3DArray, ObjectHypothesisWithPose

from benchmarks.gestures import swinging
from tokenhpe_ros.heads.head_pose import position_covariance
from tokenhpe_ros.images.compressed import frame_from_message
from tokenhpe_ros.inputs.fields import seconds
from tokenhpe_ros.ros.messages import set_xyz, set_xyzw
from tools.rig import header_at
from tools.stage import Standing, cast, film, panned_by


def events(messages):
    return [d.results[0].hypothesis.class_id for message in messages for d in message.detections]


def test_the_attender_is_not_the_nearest_and_everyone_leaves_when_the_camera_stops(rig):
    picture = film([Standing(cast()[0], (-0.3, 0, 1), 60), Standing(cast()[1], (0.5, 0, 1.6))])
    rig.start(detector="builtin")
    rig.warm_up(picture, None, topic="~/attender")
    header = rig.send(picture, None)
    assert (
        rig.answer(header, "~/pose").pose.position.x
        < 0
        < rig.answer(header, "~/attender").pose.position.x
    )
    ranked = sorted(
        head.results[0].hypothesis.class_id for head in rig.answer(header, "~/attention").detections
    )
    assert ranked == ["none", "robot"]
    received = rig.received["~/events"]
    rig.wait(lambda: events(received).count("left") == 2)
    assert sorted(events(received)) == ["appeared"] * 2 + ["faces:robot"] + ["left"] * 2 + [
        "turns_away:robot"
    ]
    assert received[-1].header == header


def test_a_target_is_added_moved_and_removed_at_run_time(running):
    def places():
        [head] = running.answer(running.send(PICTURE, [PERSON.box]), "~/attention").detections
        return {r.hypothesis.class_id: xyz(r.pose.pose.position).tolist() for r in head.results}

    for x_m in (1.0, 2.0):
        assert set_parameter(running, "targets.door.position_m", [x_m, 0.0, 0.0]).successful
        assert places()["door"] == [x_m, 0, 0]
    assert "three numbers" in set_parameter(running, "targets.door.position_m", [1.0]).reason
    assert "targets.door.width_m" in set_parameter(running, "targets.door.widht_m", 1.0).reason
    assert set_parameter(running, "targets.door.position_m", None).successful
    assert places().keys() == {"robot", "none"}


def test_the_debug_image_comes_as_jpeg_too(make_rig):
    rig, topic = make_rig("~/debug_image/compressed"), "~/debug_image/compressed"
    rig.start()
    rig.warm_up(PICTURE, [PERSON.box], topic=topic)
    picture = frame_from_message(rig.received[topic][-1], colour=True).bgr()
    assert 0.005 < (np.abs(picture.astype(int) - PICTURE) > 40).mean() < 0.1


def test_the_greeter_turns_greets_once_and_takes_a_nod_for_yes(rig):
    said, turns = [], []
    rig.node.create_subscription(String, "say", lambda m: said.append(m.data), 10)
    rig.node.create_subscription(Twist, "cmd_vel", lambda m: turns.append(m.angular.z), 10)
    rig.start(detector="builtin")
    rig.run(
        sys.executable,
        str(ROOT / "examples" / "greeter.py"),
        "--ros-args",
        "-r",
        f"__ns:={rig.namespace}",
    )
    rig.wait(lambda: turns and rig.node.count_subscribers("head_pose/events") > 1)
    rig.warm_up(film([]), None)
    for yaw_deg, pitch_deg in (
        [(0, 0)] * 20 + [(60, 0)] * 20 + [(0, p) for p in swinging(12, 2, 2, 30)]
    ):
        heads_for(rig, film([Standing(cast()[0], (0.4, 0, 1.2), yaw_deg, pitch_deg)]), None)
    rig.wait(lambda: len(said) > 1)
    assert said == ["Hello! May I show you the way?", "Follow me."]
    assert min(turns) == pytest.approx(-np.arctan(0.4 / 1.2), abs=0.03)


def heads(stamp_s, frame, name, place_m):
    result, covariance = ObjectHypothesisWithPose(), 0.003 * np.eye(6)
    set_xyz(result.pose.pose.position, place_m)
    set_xyzw(result.pose.pose.orientation, (0.5, 0.5, -0.5, 0.5))
    covariance[:3, :3] = position_covariance(np.array(place_m), 0.07)
    result.pose.covariance = covariance.ravel()
    return Detection3DArray(
        header=header_at(stamp_s, frame), detections=[Detection3D(id=name, results=[result])]
    )


def test_the_people_node_joins_cameras_and_outlives_bad_ones(rig):
    latched = QoSProfile(depth=5, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    static = rig.node.create_publisher(TFMessage, "/tf_static", latched)
    static.publish(transform("hall", "front"))
    static.publish(transform("hall", "side", (2, 0, 2), panned_by(-90)))
    names = "front", "side", "lost", "broken"
    sources = {name: rig.node.create_publisher(Detection3DArray, name, 10) for name in names}
    fused, happened = [], []
    rig.node.create_subscription(Detection3DArray, "people/heads", lambda m: fused.append(m), 100)
    rig.node.create_subscription(
        Detection3DArray, "people/events", lambda m: happened.append(m), 100
    )
    rig.start("people_node", sources=list(names), fixed_frame="hall")
    rig.wait(
        lambda: (
            all(s.get_subscription_count() for s in sources.values())
            and rig.node.count_publishers("people/events")
        )
    )
    rig.spin(1)

    def send(*live):
        stamp_s = seconds(rig.next_header().stamp)
        sent = {
            "front": ("front", 2.16),
            "side": ("side", 1.84),
            "lost": ("moon", 1),
            "broken": ("front", np.nan),
        }
        for name in live:
            sources[name].publish(
                heads(stamp_s, sent[name][0], f"{name}_p1", (0, 0, sent[name][1]))
            )

    rig.wait(lambda: len(fused) > 30, lambda: send(*names))
    [person] = fused[-1].detections
    assert (fused[-1].header.frame_id, person.id) == ("hall", "person1")
    assert xyz(person.bbox.center.position) == pytest.approx((0, 0, 2), abs=0.02)
    assert "lost is in 'moon'" in rig.log
    assert "unusable head" in rig.log
    rig.wait(lambda: fused[-1].detections[0].bbox.center.position.z > 2.1, lambda: send("front"))
    rig.wait(lambda: "left" in events(happened))
    assert [name for name in events(happened) if ":" not in name] == ["appeared", "left"]

    rig.stamp_s -= 100  # the bag loops
    rig.wait(lambda: seconds(fused[-1].header.stamp) < 950, lambda: send("front", "side"))
