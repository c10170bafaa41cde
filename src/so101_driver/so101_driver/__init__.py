"""Bus, calibration, safety guard and simulated arm of the SO-101."""
