"""Wave the simulated arm with phys, without ROS. For a real arm, give its port: python plain_python.py /dev/ttyACM0"""

import sys

import numpy as np

from so101_controllers import ReferenceStream, make_controller
from so101_driver import Driver
from so101_driver.sim.cable import simulated_cable

SECONDS = 6.0
SWING = np.array([0.3, 0.0, 0.0, 0.0, 0.5, 0.0])  # rad; only the joints that keep the arm's height

with Driver(sys.argv[1] if len(sys.argv) > 1 else simulated_cable()) as driver:  # leaving it holds the arm
    controller = make_controller("phys", arm=driver.info)  # compiles, while torque is still off
    driver.enable()
    home, start = driver.q, driver.read().time
    controller.reset(home)
    stream = ReferenceStream(home)

    errors, t, next_chunk = [], 0.0, 0.0
    while t < SECONDS:
        driver.wait()
        reading = driver.read()
        t = reading.time - start
        if t >= next_chunk:  # as a policy would: the next second, twice a second
            times = t + np.arange(30) / 30
            stream.push(t, times, home + SWING * np.sin(np.pi * times[:, None] / 3) ** 3)
            next_chunk = t + 0.5
        driver.write(controller.step(t, reading.q, stream, written=driver.goal, load=reading.load))
        if driver.fault:
            sys.exit(f"stopped: {driver.fault}")
        errors.append((reading.q - controller.target)[:5])

print(f"RMS error: {1000 * np.sqrt(np.nanmean(np.square(errors))):.1f} mrad")
