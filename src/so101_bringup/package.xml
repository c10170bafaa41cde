<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>so101_bringup</name>
  <version>0.1.0</version>
  <description>Launch file, recorder and command line for the SO-101</description>
  <maintainer email="maintainers@so101-precision.invalid">so101-precision contributors</maintainer>
  <license>Apache-2.0</license>

  <!-- Python libraries come from pip: see pyproject.toml at the root of the repository. -->
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>robot_state_publisher</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>so101_controllers</exec_depend>
  <exec_depend>so101_description</exec_depend>
  <exec_depend>so101_driver</exec_depend>
  <exec_depend>so101_learning</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
