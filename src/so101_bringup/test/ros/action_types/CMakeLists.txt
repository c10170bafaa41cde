# The action types that the controller node serves, for testing beside the ROS wheels, which lack control_msgs.
# They hold only the fields that the node uses, so they cannot talk to a client that has the real package.
cmake_minimum_required(VERSION 3.21)
project(control_msgs)

foreach(package ament_cmake rosidl_default_generators action_msgs sensor_msgs trajectory_msgs)
  find_package(${package} REQUIRED)
endforeach()

# The wheels' targets name the include folders of the Python that built them.
get_directory_property(targets IMPORTED_TARGETS)
list(FILTER targets INCLUDE REGEX "__rosidl_generator_py$")
set_target_properties(${targets} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")

file(GLOB interfaces RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} msg/* action/*)
rosidl_generate_interfaces(control_msgs ${interfaces} DEPENDENCIES sensor_msgs trajectory_msgs)
ament_package()
