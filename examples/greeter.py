"""Turns to whoever looks at the robot, greets them once, and takes a nod for yes."""

import math

import rclpy
from geometry_msgs.msg import PoseStamped, Twist
from rclpy.node import Node
from std_msgs.msg import String
from vision_msgs.msg import Detection3DArray


class Greeter(Node):
    def __init__(self) -> None:
        super().__init__("greeter")
        self.wheels = self.create_publisher(Twist, "cmd_vel", 1)
        self.voice = self.create_publisher(String, "say", 10)
        self.is_asked: dict[str, bool] = {}  # by id; false once they have answered
        self.brake = self.create_timer(0.3, lambda: self.wheels.publish(Twist()))
        self.create_subscription(PoseStamped, "head_pose/attender", self.turn_to, 1)
        self.create_subscription(Detection3DArray, "head_pose/events", self.react, 100)

    def turn_to(self, attender: PoseStamped) -> None:
        twist, place = Twist(), attender.pose.position  # in an optical frame: x right, z ahead
        twist.angular.z = math.atan2(-place.x, place.z)
        self.wheels.publish(twist)
        self.brake.reset()

    def react(self, events: Detection3DArray) -> None:
        for event in events.detections:
            name = event.results[0].hypothesis.class_id
            if name == "faces:robot" and event.id not in self.is_asked:
                self.is_asked[event.id] = True
                self.voice.publish(String(data="Hello! May I show you the way?"))
            elif name in ("nod", "shake") and self.is_asked.get(event.id):
                self.is_asked[event.id] = False
                self.voice.publish(String(data="Follow me." if name == "nod" else "Goodbye."))


if __name__ == "__main__":
    rclpy.init()
    rclpy.spin(Greeter())
