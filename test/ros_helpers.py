"""Reading the node's messages, and calling its services."""

import numpy as np
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter


def xyz(field):
    return np.array([field.x, field.y, field.z])


def xyzw(field):
    return np.array([field.x, field.y, field.z, field.w])


def heads_for(rig, *frame, times=1, **options):
    """The heads in the answer to the last of these frames, from left to right."""
    for _ in range(times):
        answer = rig.answer(rig.send(*frame, **options))
    return sorted(answer.detections, key=lambda head: head.bbox.center.position.x)


def diagnostics(rig):
    """The next report's status, and its values by name."""
    rig.received["/diagnostics"].clear()
    rig.wait(lambda: rig.received["/diagnostics"])
    [status] = rig.received["/diagnostics"][-1].status
    return status, {pair.key: pair.value for pair in status.values}


def set_parameter(rig, name, value):
    request = SetParameters.Request(parameters=[Parameter(name, value=value).to_parameter_msg()])
    return rig.call(SetParameters, "set_parameters", request).results[0]
