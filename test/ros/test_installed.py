"""The package as users get it: from colcon, a wheel or git, and under `ros2 launch`."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys

import cv2
import pytest
from helpers import PERSON, PICTURE, ROOT
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from rclpy.time import Time
from ros_helpers import diagnostics, heads_for, xyz
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image
from vision_msgs.msg import Detection3DArray

from tokenhpe_ros.settings import NodeSettings
from tools.rig import FRAME

NAME = "tokenhpe_ros"
# In the checkout, `launch` alone would find this project's own folder.
needs_launch = pytest.mark.skipif(
    importlib.util.find_spec("launch_ros") is None, reason="launch_ros is not installed"
)


def copy_sources(folder):
    """Builds write beside the sources, so they get a copy."""
    for name in (NAME, "launch", "config", "models", "resource"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("package.xml", "setup.py", "setup.cfg", "pyproject.toml", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture(scope="module", params=[[], ["--symlink-install"]], ids=["copied", "symlinked"])
def workspace(request, tmp_path_factory):
    """Runs a command in a sourced colcon workspace."""
    pytest.importorskip("colcon_ros")
    root = tmp_path_factory.mktemp("workspace")
    copy_sources(root / "src" / NAME)
    subprocess.run([sys.executable, "-m", "colcon", "build", *request.param], cwd=root, check=True)
    script = 'cd "$0" && . install/setup.sh && exec "$@"'
    return "bash", "-c", script, str(root)


def test_the_node_runs_after_colcon_build(rig, workspace):
    node = f"install/{NAME}/lib/{NAME}/head_pose_node"
    rig.run(*workspace, node, "--ros-args", "-r", f"__ns:={rig.namespace}")
    rig.warm_up(PICTURE, [PERSON.box], topic="~/pose")
    assert diagnostics(rig)[1]["model"].startswith(workspace[-1])


@needs_launch
def test_the_launch_file_needs_only_a_camera_and_tf2_finds_the_frames(rig, workspace):
    tf2_ros = pytest.importorskip("tf2_ros")
    for publisher in (rig.images, rig.infos, rig.faces):
        rig.node.destroy_publisher(publisher)
    rig.images = rig.node.create_publisher(Image, "camera/image_raw", 10)
    rig.infos = rig.node.create_publisher(CameraInfo, "camera/camera_info", 10)
    buffer = tf2_ros.TransformListener(tf2_ros.Buffer(), rig.node).buffer
    arguments = f"namespace:={rig.namespace}", "image:=camera/image_raw", "regions:=9"
    launch = rig.run(*workspace, "ros2", "launch", NAME, "head_pose.launch.py", *arguments)
    rig.warm_up(PICTURE, None, topic="~/pose")

    [head] = rig.answer(rig.send(PICTURE, None)).detections
    query = FRAME, f"gaze_{head.id}", Time.from_msg(head.header.stamp)
    rig.wait(lambda: buffer.can_transform(*query))
    gaze = buffer.lookup_transform(*query).transform
    assert xyz(gaze.translation) == pytest.approx(xyz(head.bbox.center.position), abs=1e-6)
    q = gaze.rotation
    assert Rotation.from_quat([q.x, q.y, q.z, q.w]).apply([0, 0, 1])[2] < -0.95
    assert diagnostics(rig)[1]["regions"] == "9"
    assert "no calibration" not in rig.log
    assert rig.interrupt(launch) == 0
    assert "process has died" not in rig.log


@needs_launch
def test_a_params_file_with_a_face_detector_section_starts_that_node(rig, workspace, tmp_path):
    (tmp_path / "own.yaml").write_text("/**/face_detector: {ros__parameters: {max_rate_hz: 9}}")
    rig.node.destroy_publisher(rig.faces)
    arguments = f"namespace:={rig.namespace}", f"params_file:={tmp_path / 'own.yaml'}"
    rig.run(*workspace, "ros2", "launch", NAME, "head_pose.launch.py", *arguments)
    rig.wait(lambda: "Finding faces with" in rig.log)
    rig.warm_up(PICTURE, None, topic="~/pose")
    rig.wait(lambda: "standing by" in rig.log, lambda: rig.send(PICTURE, None))
    assert len(heads_for(rig, PICTURE, None, times=30)) == 1
    assert diagnostics(rig)[1]["detector"] == f"{rig.namespace}/faces"


@needs_launch
def test_the_open_model_brings_its_detector_to_a_node_of_its_own(rig, workspace, tmp_path):
    sections = "/**/face_detector: {ros__parameters: {max_rate_hz: 9}}"
    sections += "\n/**/head_pose: {ros__parameters: {model: open}}"
    (tmp_path / "own.yaml").write_text(sections)
    rig.node.destroy_publisher(rig.faces)
    arguments = f"namespace:={rig.namespace}", f"params_file:={tmp_path / 'own.yaml'}"
    rig.run(*workspace, "ros2", "launch", NAME, "head_pose.launch.py", *arguments)
    rig.wait(lambda: "Finding faces with head_detector_open" in rig.log)
    rig.warm_up(PICTURE, None, topic="~/pose")
    assert not re.search(r"(head_detector|tokenhpe_(9|11|fast))\.", rig.log)


@needs_launch
def test_the_ros4hri_launch_file_takes_rep_155s_faces(rig, workspace):
    pytest.importorskip("hri_msgs")
    arguments = f"namespace:={rig.namespace}", "face_detect:=false"
    rig.run(*workspace, "ros2", "launch", NAME, "ros4hri.launch.py", *arguments)
    rig.wait(lambda: rig.node.count_subscribers("/humans/faces/tracked"))
    assert "face_detector" not in rig.log


@needs_launch
def test_any_parameter_may_be_an_argument_and_wins_over_every_section(rig, workspace, tmp_path):
    section = {"ros__parameters": {"max_faces": 3, "id_prefix": "file", "smoothing": 2.0}}
    names = f"{rig.namespace}/head_pose", "/**", "/**/head_pose"
    (tmp_path / "own.yaml").write_text(json.dumps(dict.fromkeys(names, section)))
    given = "max_faces:=5", "id_prefix:=on", "targets.door.position_m:=[1.0, 0.0, 2.0]"
    arguments = f"namespace:={rig.namespace}", f"params_file:={tmp_path / 'own.yaml'}", *given
    rig.run(*workspace, "ros2", "launch", NAME, "head_pose.launch.py", *arguments)
    request = GetParameters.Request(
        names=["max_faces", "id_prefix", "smoothing", "targets.door.position_m"]
    )
    rig.warm_up(PICTURE, [PERSON.box])
    values = map(
        parameter_value_to_python, rig.call(GetParameters, "get_parameters", request).values
    )
    assert list(values) == [5, "on", 2.0, [1, 0, 2]]


@needs_launch
def test_one_line_plays_a_file_and_answers_it(rig, workspace, tmp_path):
    cv2.imwrite(str(tmp_path / "a face.png"), PICTURE)
    rig.node.destroy_publisher(rig.faces)
    arguments = f"namespace:={rig.namespace}", f"camera:={tmp_path / 'a face.png'}"
    rig.run(*workspace, "ros2", "launch", NAME, "head_pose.launch.py", *arguments)
    rig.wait(lambda: rig.received["~/pose"])
    assert 0.6 < rig.received["~/pose"][0].pose.position.z < 1


def test_the_launch_file_knows_every_parameter():
    text = (ROOT / "launch" / "head_pose.launch.py").read_text()
    listed = text[text.index("TEXTS = ") : text.index("PROFILE_VARIABLES = ")]
    assert NodeSettings.declared().keys() <= set(re.findall(r"\w+", listed))


@needs_launch
def test_two_cameras_launch_with_the_node_that_joins_them(make_rig, workspace):
    rigs, people = (make_rig(), make_rig()), []
    images = ",".join(f"{rig.namespace}/image" for rig in rigs)
    rigs[0].node.create_subscription(
        Detection3DArray, "/people/heads", lambda m: people.append(m), 10
    )
    rigs[0].run(
        *workspace,
        "ros2",
        "launch",
        NAME,
        "multi_camera.launch.py",
        f"images:={images}",
        f"fixed_frame:={FRAME}",
    )

    def are_both_answered():
        return all(len(rig.received["~/heads"]) > 20 for rig in rigs) and people

    rigs[0].wait(
        are_both_answered,
        lambda: [(rig.send(PICTURE, [PERSON.box]), rig.spin(0.02)) for rig in rigs],
    )
    assert [head.id[:6] for head in people[-1].detections] == ["person"]


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_predict_works_outside_the_checkout_after_pip(tmp_path, origin):
    def run(*command, **options):
        return subprocess.check_output(command, cwd=tmp_path, text=True, **options)

    sources, pip = copy_sources(tmp_path / "sources"), (sys.executable, "-m", "pip")
    if origin == "wheel":
        run(*pip, "wheel", "--no-build-isolation", sources)
        [package] = tmp_path.glob("*.whl")  # only one: it requires, and so replaces, nothing
    else:
        identity = "-c", "user.name=test", "-c", "user.email=test@example.com"
        for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Copy"]):
            run("git", "-C", sources, *command)
        package = f"git+{sources.as_uri()}"
    prefix = tmp_path / "prefix"
    run(*pip, "install", "--no-build-isolation", "--ignore-installed", "--prefix", prefix, package)
    shutil.rmtree(sources)

    cv2.imwrite(str(tmp_path / "face.png"), PICTURE)
    [installed], [command] = prefix.glob(f"**/*-packages/{NAME}"), prefix.glob("**/bin/tokenhpe")
    environment = os.environ | {"PYTHONPATH": str(installed.parent)}
    assert ",p1," in run(command, "predict", "face.png", env=environment)
    code = f"import {NAME}; print({NAME}.HeadPoseEstimator().runtime.path)"
    assert run(sys.executable, "-c", code, env=environment).startswith(str(prefix))


def test_the_demo_prints_poses_and_events_and_writes_a_video(tmp_path, monkeypatch):
    for name in ("FASTDDS", "FASTRTPS"):
        monkeypatch.delenv(f"{name}_DEFAULT_PROFILES_FILE")
    command = sys.executable, "-m", "tools.demo", "--out", tmp_path / "demo.mp4"
    printed = subprocess.check_output(command, cwd=ROOT, text=True)
    assert "face_p1" in printed
    assert all(f"  {name}\n" in printed for name in ("faces:robot", "turns_away:robot", "left"))
    assert cv2.VideoCapture(str(tmp_path / "demo.mp4")).read()[0]
