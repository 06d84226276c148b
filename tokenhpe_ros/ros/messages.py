"""Heads as standard messages. Fields get Python floats, since Humble refuses NumPy's."""

from __future__ import annotations

import array
import math
from collections.abc import Sequence

import cv2
import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Pose, PoseStamped, Quaternion, TransformStamped, Vector3
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import (
    Detection2D,
    Detection2DArray,
    Detection3D,
    Detection3DArray,
    ObjectHypothesisWithPose,
)

from tokenhpe_ros.geometry.boxes import Box
from tokenhpe_ros.geometry.camera import Camera
from tokenhpe_ros.geometry.rotations import GAZE_IN_FACE_XYZW
from tokenhpe_ros.people.scene import Event, Head, face_frame

# An adult's head in the face frame, whose origin is between the eyes.
HEAD_EXTENT_M = 0.2, 0.16, 0.23
HEAD_CENTRE_M = np.array([-0.07, 0.0, 0.0])


def header_at(stamp_s: float, frame_id: str) -> Header:
    whole = math.floor(stamp_s)
    nanoseconds = min(1000 * round(1e6 * (stamp_s - whole)), 999_999_999)
    return Header(stamp=Time(sec=whole, nanosec=nanoseconds), frame_id=frame_id)


def set_xyz(field: Vector3, values: Sequence[float] | np.ndarray) -> None:
    """Fills in place: building a message costs more than setting three of its fields."""
    field.x, field.y, field.z = map(float, values)


def set_xyzw(field: Quaternion, xyzw: Sequence[float]) -> None:
    field.x, field.y, field.z, field.w = xyzw


def set_pose(field: Pose, head: Head, offset_m: np.ndarray | None = None) -> None:
    """The face frame, or a point in it."""
    set_xyz(
        field.position, head.pose.translation_m if offset_m is None else head.pose.apply(offset_m)
    )
    set_xyzw(field.orientation, head.xyzw)


def pose_message(header: Header, head: Head) -> PoseStamped:
    message = PoseStamped(header=header)
    set_pose(message.pose, head)
    return message


def tf_message(header: Header, heads: Sequence[Head]) -> TFMessage:
    transforms = []
    for head in heads:
        face = TransformStamped(header=header, child_frame_id=face_frame(head.id))
        set_xyz(face.transform.translation, head.pose.translation_m)
        set_xyzw(face.transform.rotation, head.xyzw)
        in_face = Header(stamp=header.stamp, frame_id=face.child_frame_id)
        gaze = TransformStamped(header=in_face, child_frame_id=f"gaze_{head.id}")
        set_xyzw(gaze.transform.rotation, GAZE_IN_FACE_XYZW)
        transforms += [face, gaze]
    return TFMessage(transforms=transforms)


def _result(class_id: str, score: float) -> ObjectHypothesisWithPose:
    result = ObjectHypothesisWithPose()
    result.hypothesis.class_id, result.hypothesis.score = class_id, float(score)
    return result


def _detection(header: Header, head: Head, class_id: str) -> Detection3D:
    result = _result(class_id, head.confidence)
    set_pose(result.pose.pose, head)
    result.pose.covariance = head.covariance.ravel()
    detection = Detection3D(header=header, id=head.id, results=[result])
    detection.bbox.center = result.pose.pose
    set_xyz(detection.bbox.size, HEAD_EXTENT_M)
    return detection


def heads_message(header: Header, heads: Sequence[Head]) -> Detection3DArray:
    return Detection3DArray(
        header=header, detections=[_detection(header, h, "face") for h in heads]
    )


def event_message(header: Header, event: Event) -> Detection3DArray:
    return Detection3DArray(header=header, detections=[_detection(header, event.head, event.name)])


def attention_message(header: Header, heads: Sequence[Head]) -> Detection3DArray:
    detections = []
    for head in heads:
        results = []
        for target, probability in head.attention:
            results.append(_result(target.name, probability))
            set_xyz(results[-1].pose.pose.position, target.position_m)
        detection = Detection3D(header=header, id=head.id, results=results)
        if head.focus:
            set_xyz(detection.bbox.center.position, head.focus.position_m)
            set_xyz(detection.bbox.size, [head.focus.size_m] * 3)
        detections.append(detection)
    return Detection3DArray(header=header, detections=detections)


def faces_message(header: Header, boxes: Sequence[Box]) -> Detection2DArray:
    detections = []
    for box in boxes:
        x0, y0, x1, y1 = map(float, box)
        detection = Detection2D(header=header, results=[_result("face", 1.0)])
        bbox = detection.bbox
        bbox.center.position.x, bbox.center.position.y = (x0 + x1) / 2, (y0 + y1) / 2
        bbox.size_x, bbox.size_y = x1 - x0, y1 - y0
        detections.append(detection)
    return Detection2DArray(header=header, detections=detections)


def image_message(header: Header, image_bgr: np.ndarray) -> Image:
    height, width, _ = image_bgr.shape
    data = array.array("B", image_bgr.tobytes())  # rclpy checks any other type byte by byte
    return Image(
        header=header, height=height, width=width, encoding="bgr8", step=3 * width, data=data
    )


def jpeg_message(header: Header, image_bgr: np.ndarray) -> CompressedImage:
    data = array.array(
        "B", cv2.imencode(".jpg", image_bgr, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
    )
    return CompressedImage(header=header, format="bgr8; jpeg compressed bgr8", data=data)


def camera_info_message(header: Header, camera: Camera) -> CameraInfo:
    return CameraInfo(
        header=header,
        width=camera.width,
        height=camera.height,
        distortion_model=camera.lens,
        d=list(camera.distortion),
        k=camera.matrix.ravel(),
        r=np.eye(3).ravel(),
        p=(camera.matrix @ np.eye(3, 4)).ravel(),
    )
