"""Recording logs, and reading them: our own, ROS bags, CSV files and LeRobot data sets. None of it needs ROS."""

from so101_learning.logs.csv_log import write_csv
from so101_learning.logs.loader import read_logs, read_motion
from so101_learning.logs.log import Log
from so101_learning.logs.recorder import Recorder

__all__ = ["Log", "Recorder", "read_logs", "read_motion", "write_csv"]
