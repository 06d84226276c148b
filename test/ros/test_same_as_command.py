"""One messy recording, through the node and through `tokenhpe predict`."""

import json

import pytest
import yaml
from rclpy.qos import DurabilityPolicy, QoSProfile
from recordings import transform, write_bag
from ros_helpers import diagnostics, xyz, xyzw
from tf2_msgs.msg import TFMessage

from tokenhpe_ros.cli import main
from tokenhpe_ros.inputs.fields import seconds
from tokenhpe_ros.offline.scene import CAMERA, compose, placements_at
from tokenhpe_ros.ros.messages import camera_info_message, faces_message, image_message
from tools.rig import header_at

PARAMETERS = {"id_prefix": "p", "smoothing": 2.0, "fixed_frame": "base_link", "boxes_width": 320}
STEPS = [0, 1, 2, 4, 3, 5, 5, 6, 7, 8, 9, 10, 11, 0, 1, 2, 3]  # swapped, repeated, and a loop


def recording():
    yield "/tf_static", transform("base_link", "camera_link", (0, 0, 1))
    for number, step in enumerate(STEPS):
        frame = "other_camera" if number == 9 else "camera_link"
        header, people = header_at(100 + step / 10, frame), placements_at(step / 10)
        image = image_message(header, compose(people))
        image.encoding = "hsv8" if number == 11 else image.encoding
        yield "/camera_info", camera_info_message(header, CAMERA)
        if number in (0, 7, 13):
            yield "/faces", faces_message(header, [[v / 2 for v in p.box] for p in people])
        yield "/image", image


def test_the_node_and_the_command_give_the_same_heads_and_drops(rig, tmp_path, capsys, caplog):
    bag = write_bag(tmp_path / "bag", [(n / 20, *record) for n, record in enumerate(recording())])
    (tmp_path / "node.yaml").write_text(
        yaml.safe_dump({"head_pose": {"ros__parameters": PARAMETERS}})
    )
    assert main(["predict", str(bag), "--jsonl", "--params-file", str(tmp_path / "node.yaml")]) == 0
    rows = list(map(json.loads, capsys.readouterr().out.splitlines()))

    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    static = rig.node.create_publisher(TFMessage, "/tf_static", latched)
    publishers = {
        "/tf_static": static,
        "/camera_info": rig.infos,
        "/faces": rig.faces,
        "/image": rig.images,
    }
    rig.start(**PARAMETERS)
    rig.wait(lambda: all(p.get_subscription_count() for p in publishers.values()))
    diagnostics(rig)
    diagnostics(rig)  # by now it has matched each publisher's QoS
    for topic, message in recording():
        publishers[topic].publish(message)
        rig.spin(0.12)
    rig.answer(message.header)
    heads = [head for answer in rig.received["~/heads"] for head in answer.detections]

    assert len(rows) == 2 * 13
    assert [(h.id, round(seconds(h.header.stamp), 3)) for h in heads] == [
        (r["id"], r["time_s"]) for r in rows
    ]
    for head, row in zip(heads, rows, strict=True):
        numbers = [row[name] for name in ("x_m", "y_m", "z_m", "qx", "qy", "qz", "qw")]
        pose = head.bbox.center
        assert [*xyz(pose.position), *xyzw(pose.orientation)] == pytest.approx(numbers, abs=1e-3)
    counts = {
        k.removeprefix("dropped: "): v for k, v in diagnostics(rig)[1].items() if "dropped" in k
    }
    assert len(counts) == 4
    assert all(f"Dropped {count} for {cause}" in caplog.text for cause, count in counts.items())
