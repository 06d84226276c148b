"""Messages as drivers send them, and bags of them."""

from geometry_msgs.msg import TransformStamped
from rclpy.serialization import serialize_message
from rosbags.rosbag2 import StoragePlugin, Writer
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage

from tokenhpe_ros.offline.storage import typestore
from tokenhpe_ros.ros.messages import set_xyz, set_xyzw
from tools.rig import header_at

OPTICAL_IN_BODY = Rotation.from_quat([-0.5, 0.5, -0.5, 0.5]).as_matrix()


def transform(parent, child, translation_m=(0, 0, 0), rotation=None, stamp_s=0.0):
    message = TransformStamped(header=header_at(stamp_s, parent), child_frame_id=child)
    set_xyz(message.transform.translation, translation_m)
    xyzw = (
        (0.0, 0.0, 0.0, 1.0)
        if rotation is None
        else Rotation.from_matrix(rotation).as_quat().tolist()
    )
    set_xyzw(message.transform.rotation, xyzw)
    return TFMessage(transforms=[message])


def write_bag(path, records, plugin=StoragePlugin.MCAP):
    """From (seconds at receipt, topic, message), serialised by rclpy as a recorder gets them."""
    with Writer(path, version=8, storage_plugin=plugin) as writer:
        connections = {}
        for received_s, topic, message in sorted(records, key=lambda record: record[0]):
            if topic not in connections:
                kind = f"{type(message).__module__.partition('.')[0]}/msg/{type(message).__name__}"
                connections[topic] = writer.add_connection(topic, kind, typestore=typestore())
            writer.write(connections[topic], round(1e9 * received_s), serialize_message(message))
    return path
