"""The simulated arm: physics, firmware, and the bus protocol on top."""
