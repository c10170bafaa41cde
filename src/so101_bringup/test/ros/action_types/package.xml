<?xml version="1.0"?>
<package format="3">
  <name>control_msgs</name>
  <version>0.0.0</version>
  <description>Action types for the tests of so101_bringup</description>
  <maintainer email="maintainers@so101-precision.invalid">so101-precision contributors</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
