"""When nothing comes out, the log and /diagnostics say why."""

from collections import Counter
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticStatus
from helpers import PERSON, PICTURE
from ros_helpers import diagnostics, heads_for

from tokenhpe_ros.offline.scene import CAMERA, compose, crowd
from tokenhpe_ros.ros.messages import camera_info_message, faces_message
from tools.rig import header_at


def assert_explained(rig, cause, *details, meanwhile=lambda: None):
    """Reports come each second, so the fifth is 5 s after the start."""

    def found():
        statuses = [report.status[0] for report in rig.received["/diagnostics"][:5]]
        return [
            status
            for status in statuses
            if all(text in status.message for text in (cause, *details))
        ]

    rig.start()
    rig.wait(found, meanwhile)
    assert found()[0].level == DiagnosticStatus.ERROR
    assert cause in rig.log


def test_no_images(rig):
    kind = rig.images.msg_type
    rig.node.destroy_publisher(rig.images)
    rig.node.create_publisher(kind, "camera/image_raw", 1)
    details = f"{rig.namespace}/image has no publisher", f"{rig.namespace}/camera/image_raw"
    assert_explained(rig, "no images", *details)


def test_no_boxes(rig):
    assert_explained(
        rig, "no boxes", f"{rig.namespace}/faces", meanwhile=lambda: rig.send(PICTURE, None)
    )


def test_stamps_that_never_match(rig):
    def send():
        rig.send(PICTURE, None)
        rig.faces.publish(faces_message(header_at(rig.stamp_s + 500), [PERSON.box]))

    assert_explained(rig, "stamps never match", "stamp_tolerance_s", meanwhile=send)


def test_frames_lost_in_transport(rig):
    def send():
        rig.infos.publish(camera_info_message(rig.next_header(), CAMERA))

    assert_explained(rig, "lost in transport", "fastdds_images.xml", meanwhile=send)


def test_one_thread_does_the_work(running):
    def ticks():
        tasks = Path(f"/proc/{running.process.pid}/task").iterdir()
        fields = {t.name: (t / "stat").read_text().rpartition(")")[2].split() for t in tasks}
        return Counter({name: int(stat[11]) for name, stat in fields.items()})

    people, before = crowd(20), ticks()
    heads_for(running, compose(people), [person.box for person in people], times=30)
    used = ticks() - before
    assert max(used.values()) > 0.8 * used.total()


def test_an_idle_node_uses_next_to_no_cpu(running):
    before_s = running.cpu_s()
    running.spin(3)
    assert running.cpu_s() - before_s < 0.3
    assert diagnostics(running)[1]["answers rate (Hz)"] == "0.0"
