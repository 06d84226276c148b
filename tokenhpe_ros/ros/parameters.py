"""Declares a settings dataclass as ROS parameters, and reads it back as one typed snapshot."""

from __future__ import annotations

from dataclasses import Field
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from tokenhpe_ros.settings import ROS_OWN_PARAMETERS, Checked, unknown_parameter


def _descriptor(declared: Field[Any]) -> ParameterDescriptor:
    limits = declared.metadata
    # Typed dynamically, so that 1 is taken for 1.0; `checked` does the checking.
    descriptor = ParameterDescriptor(
        description=limits["description"],
        read_only=limits.get("read_only", False),
        dynamic_typing=True,
    )
    if "choices" in limits:
        descriptor.additional_constraints = f"One of {list(limits['choices'])}"
    if "range" in limits:
        low, high = limits["range"]
        if isinstance(low, int):
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor


def declare(node: Node, settings: type[Checked], nested: str | None = None) -> None:
    """Declares the settings on a node made with automatically_declare_parameters_from_overrides.

    That option is what lets a misspelt name be seen. Raises ValueError for a bad value.
    """
    given = {name: p.value for name, p in node.get_parameters_by_prefix("").items()}
    declared = settings.declared()
    settings(**{name: given[name] for name in declared if name in given})
    for name, value in given.items():
        if name.startswith(ROS_OWN_PARAMETERS):
            continue
        node.undeclare_parameter(name)
        if nested and name.startswith(f"{nested}."):
            node.declare_parameter(name, value, ParameterDescriptor(read_only=True))
        elif name not in declared:  # only a warning: a /** section may hold other nodes' too
            node.get_logger().warning(unknown_parameter(name, [*declared, nested or ""]))
    for name, field in declared.items():
        default = [""] if field.default == () else field.default  # an empty list has no type
        node.declare_parameter(name, default, _descriptor(field))


def values_of(node: Node, settings: type[Checked]) -> dict[str, Any]:
    return {name: node.get_parameter(name).value for name in settings.declared()}
