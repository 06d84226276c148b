"""States, parameters, start-up faults and the way out."""

import shutil
import signal

import pytest
import yaml
from helpers import PERSON, PICTURE, ROOT
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import DescribeParameters, GetParameters
from rclpy.parameter import parameter_value_to_python
from ros_helpers import diagnostics, heads_for, set_parameter

from tokenhpe_ros.runtime.shipped import shipped_checkpoint
from tokenhpe_ros.settings import NodeSettings


def change(rig, name):
    transition = Transition(id=getattr(Transition, f"TRANSITION_{name.upper()}"))
    return rig.call(ChangeState, "change_state", ChangeState.Request(transition=transition)).success


def test_transitions_work_repeatedly_and_a_failed_one_logs_its_cause(rig, tmp_path):
    rig.start(autostart=False, model=str(tmp_path / "later.onnx"))
    assert not change(rig, "configure")
    assert "later.onnx is not a file" in rig.log
    shutil.copy(shipped_checkpoint(11).with_suffix(".onnx"), tmp_path / "later.onnx")
    for _ in range(2):
        assert change(rig, "configure")
        for _ in range(2):
            assert change(rig, "activate")
            rig.warm_up(PICTURE, [PERSON.box])
            assert change(rig, "deactivate")
            rig.spin(0.2)
            rig.received["~/heads"].clear()
            rig.send(PICTURE, [PERSON.box])
            assert not rig.spin(0.3, until=lambda: rig.received["~/heads"])
        assert change(rig, "cleanup")
    assert change(rig, "unconfigured_shutdown")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_node_cleanly(running, number):
    running.process.send_signal(number)
    assert running.process.wait(20) == 0
    assert "Traceback" not in running.log


def test_parameters_change_at_run_time_and_a_refusal_changes_nothing(running):
    [before] = heads_for(running, PICTURE, [PERSON.box])
    assert set_parameter(running, "regions", 9).successful
    for name, value, cause in [
        ("regions", 10, "one of"),
        ("model", "nowhere.onnx", "not a file"),
        ("min_confidence", "high", "a number"),
        ("min_confidence", 7, "from 0.0 to 1.0"),
    ]:
        result = set_parameter(running, name, value)
        assert not result.successful
        assert cause in result.reason
    request = GetParameters.Request(names=["regions", "model"])
    regions, model = running.call(GetParameters, "get_parameters", request).values
    assert (regions.integer_value, model.string_value) == (9, "")
    assert diagnostics(running)[1]["regions"] == "9"
    assert [head.id for head in heads_for(running, PICTURE, [PERSON.box])] == [before.id]
    assert set_parameter(running, "min_confidence", 1).successful
    assert heads_for(running, PICTURE, [PERSON.box]) == []


def test_a_misspelt_parameter_is_named_and_all_are_described(rig):
    rig.start(
        targets={"door": {"size": 1.0}},
        min_confidense=0.2,
        smoothing=1,
        max_faces=4.0,
        device="CPU",
        face_classes=[0, 1],
    )
    names = list(NodeSettings.declared())
    request = DescribeParameters.Request(names=names)
    descriptors = rig.call(DescribeParameters, "describe_parameters", request).descriptors
    assert [d.name for d in descriptors if d.description] == names
    assert "'min_confidense' is ignored. Did you mean 'min_confidence'?" in rig.log
    assert "Did you mean 'targets.door.size_m'?" in rig.log


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"smoothing": "lots"}, "smoothing is 'lots'; it must be a number"),
        ({"face_classes": ["face", 1]}, "head_pose_node.yaml"),
        ({"threads": 0}, "threads is 0; it must be from 1 to 64"),
        ({"targets": {"door": {"size_m": -1.0}}}, "targets.door: size_m is -1.0"),
        ({"model": str(ROOT / "LICENSE.onnx")}, "no model for the shipped one"),
    ],
)
def test_a_bad_start_names_the_cause(rig, parameters, cause):
    assert rig.start(**parameters).wait(40) == 1
    assert cause in rig.log
    assert "Traceback" not in rig.log


def test_a_parameter_file_of_release_0_1_is_taken_whole(rig):
    stored = yaml.safe_load((ROOT / "test" / "ros" / "version_1.yaml").read_text())
    values = stored["/**/head_pose"]["ros__parameters"]
    rig.start(**values)
    rig.warm_up(PICTURE, [PERSON.box])
    assert len(heads_for(rig, PICTURE, [PERSON.box])) == 1
    assert "Unknown parameter" not in rig.log
    names = [name for name in values if name != "targets"]
    taken = rig.call(GetParameters, "get_parameters", GetParameters.Request(names=names)).values
    assert list(map(parameter_value_to_python, taken)) == [values[name] for name in names]


def test_a_managers_configure_after_autostart_is_refused_and_the_node_goes_on(running):
    assert not change(running, "configure")
    assert len(heads_for(running, PICTURE, [PERSON.box])) == 1
