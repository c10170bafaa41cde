"""A policy on another host: one-second chunks of a benchmark motion, every 0.5 s and 0.2 s late.

It prints when the motion's time 0 was, on the wall clock; or "unseen" if it finds no arm within argv[1] seconds.
"""

import sys
import time

import numpy as np
import rclpy
from arm_client import ArmClient
from trajectory_msgs.msg import JointTrajectory

from so101_description import JOINTS
from so101_learning.motions import generate

motion, offsets = generate("policy", 101, float(sys.argv[2])), np.arange(31) / 30
rclpy.init()
node = rclpy.create_node("policy")
chunks = node.create_publisher(JointTrajectory, "arm_controller/joint_trajectory", 10)
give_up = time.time() + float(sys.argv[1])
while not chunks.get_subscription_count() and time.time() < give_up:
    time.sleep(0.1)
origin = time.time() + 2.5  # time to get to the first pose
if not chunks.get_subscription_count():
    print("unseen")
    origin -= motion.times[-1] + 1.5  # it tries all the same
while (stamp := time.time() - 0.2) < origin + motion.times[-1]:
    chunks.publish(ArmClient.trajectory(JOINTS, offsets, motion.sample(stamp - origin + offsets), stamp=stamp))
    time.sleep(0.5)
print("origin", origin)
