"""The bus, calibration, guard and simulated arm of the SO-101."""

from so101_driver.driver import Driver, Status
from so101_driver.faults import Fault
from so101_driver.leader import Leader
from so101_driver.sampling import Reading

__all__ = ["Driver", "Fault", "Leader", "Reading", "Status"]
