"""Actors, how they move, and how they are sent."""

import math
import struct

import numpy as np

from tests.carla_server.blueprints import LIBRARY
from tests.carla_server.boxes import matrix, six_numbers

GRAVITY_M_S2, WHEELBASE_M, FULL_LOCK_DEG, SPEED_LIMIT_KM_H, GREEN = 9.81, 2.9, 60, 30, 2
WALKER_M_S2, WALKER_TOP_M_S, LOST_STRIDE_M = 20.48, 40.96, 4e-5


class Actor:
    """Something that stays where it is put, or on its parent."""

    def __init__(self, number, description, transform, parent=None):
        self.id, self.description, self.parent = number, description, parent
        self.type_id = description[1]
        self.attributes = {name: value for name, _, value in description[2]}
        _, _, self.tag, self.half_m = LIBRARY.get(self.type_id, (0, [], 0, (0, 0, 0)))
        self.centre_m = (0, 0, self.half_m[2])
        self.velocity = [0.0, 0.0, 0.0]
        self.yaw_rate_deg_s = 0.0
        self.physics, self.gravity, self.dormant = True, True, False
        self.ground_m = 0.0
        self.token = b""
        self.place(transform)
        self.pose = self.pose_before = self.locate()

    def place(self, transform):
        """The transform is relative to the parent, if there is one."""
        self.location, self.rotation = map(list, transform)

    def locate(self):
        own = matrix(self.location, self.rotation)
        return self.parent.pose @ own if self.parent else own

    def tick(self, step_s):
        if self.physics and not self.dormant and not self.parent:
            self.move(step_s)
        self.pose_before, self.pose = self.pose, self.locate()

    def move(self, step_s):
        pass

    def glide(self, step_s, resting_z_m):
        """Move with the velocity, and fall until resting on the ground."""
        resting_z_m += self.ground_m
        self.velocity[2] -= GRAVITY_M_S2 * step_s * self.gravity
        self.location = [at + speed * step_s for at, speed in zip(self.location, self.velocity, strict=True)]
        if self.location[2] <= resting_z_m:
            self.location[2], self.velocity[2] = resting_z_m, 0.0

    def box_pose(self):
        return self.locate() @ matrix(self.centre_m, (0, 0, 0))

    def parts(self):
        """Centre, half size and colour of each box that it is drawn with."""
        return [(self.centre_m, self.half_m, (0.6, 0.3, 0.1))] if self.tag else []

    def bounding_box(self):
        return [self.centre_m, self.half_m, [0, 0, 0], self.id]

    def serialised(self):
        tags = bytes([self.tag] if self.tag else [])
        return [self.id, self.parent.id if self.parent else 0, self.description, self.bounding_box(), tags, self.token]

    def record(self):
        """Its part of a snapshot."""
        motion = *self.velocity, 0, 0, self.yaw_rate_deg_s, 0, 0, 0
        return struct.pack("<IB15f54s", self.id, 1 + self.dormant, *six_numbers(self.pose), *motion, self.details())

    def details(self):
        return b""


class Vehicle(Actor):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.control = [0.0, 0.0, 0.0, False, False, False, 0]
        self.constant_velocity = None
        self.lights = 0
        self.travelled_m = 0.0

    @property
    def hero(self):
        return any(role in self.attributes.get("role_name", "") for role in ("hero", "ego_vehicle"))

    def move(self, step_s):
        throttle, steer, brake, hand_brake, reverse = self.control[:5]
        yaw = math.radians(self.rotation[1])
        speed = self.velocity[0] * math.cos(yaw) + self.velocity[1] * math.sin(yaw)
        speed += (4 * throttle * (-1 if reverse else 1) - 0.1 * speed) * step_s
        speed = math.copysign(max(abs(speed) - (8 * max(brake, hand_brake) + 0.1) * step_s, 0), speed)
        if self.constant_velocity:
            speed = self.constant_velocity[0]
        yaw_rate = speed / WHEELBASE_M * math.tan(math.radians(steer * FULL_LOCK_DEG))
        yaw += yaw_rate * step_s
        self.velocity[:2] = speed * math.cos(yaw), speed * math.sin(yaw)
        self.yaw_rate_deg_s = math.degrees(yaw_rate)
        self.glide(step_s, 0.0)
        # The body rocks as it rolls along, so that pitch and roll matter too.
        self.travelled_m += speed * step_s
        self.rotation = [math.sin(1.7 * self.travelled_m), math.degrees(yaw), 1.5 * math.sin(1.3 * self.travelled_m)]

    def parts(self):
        x, y, z = self.half_m
        paint = (np.array(self.attributes.get("color", "150,150,150").split(","), float) / 255) ** 2.2 * 0.5 + 0.04
        body = (0, 0, 0.7 * z), (x, y, 0.5 * z), paint
        cabin = (-0.2 * x, 0, 1.6 * z), (0.5 * x, 0.9 * y, 0.4 * z), (0.08, 0.1, 0.13)
        return [body, cabin]

    def details(self):
        return struct.pack("<3f3?ifB?IB", *self.control, SPEED_LIMIT_KM_H, GREEN, False, 0, 0)


class Walker(Actor):
    """Its location is the middle of its body, not its feet."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.centre_m = (0, 0, 0)
        self.control = [[1.0, 0.0, 0.0], 0.0, False]
        self.led = False

    def move(self, step_s):
        (x, y, _), speed, _ = self.control
        if not self.led:
            # Unreal scales the acceleration by the input, and takes the velocity from a float32 displacement.
            speed = min(math.hypot(*self.velocity[:2]) + WALKER_M_S2 * speed / WALKER_TOP_M_S * step_s, speed)
            speed *= speed * step_s > LOST_STRIDE_M
        self.velocity[:2] = x * speed, y * speed
        if self.led:
            return
        if speed and (x or y):
            self.rotation[1] = math.degrees(math.atan2(y, x))
        self.glide(step_s, self.half_m[2])

    def lead(self, transform, speed):
        """The client's crowd code puts it in its place before every tick."""
        self.place(transform)
        self.location[2] += self.half_m[2]
        yaw = math.radians(self.rotation[1])
        self.control, self.led = [[math.cos(yaw), math.sin(yaw), 0.0], speed, False], True

    def details(self):
        return struct.pack("<4f?", *self.control[0], *self.control[1:])
