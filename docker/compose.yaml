# docker compose -f docker/compose.yaml up sim
# SO101_PORT=/dev/ttyACM0 docker compose -f docker/compose.yaml up arm
name: so101

x-nodes: &nodes
  build:
    context: ..
    dockerfile: docker/Dockerfile
  image: so101-precision
  init: true
  # Fast DDS reaches the host's other nodes over loopback and shared memory.
  network_mode: host
  ipc: host
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  ulimits:
    rtprio: 50
  environment:
    ROS_DOMAIN_ID: ${ROS_DOMAIN_ID:-0}
  volumes:
    - compiled:/home/ubuntu/.cache/so101-precision

services:
  sim:
    <<: *nodes
    command: ros2 launch so101_bringup arm.launch.py controller:=${SO101_CONTROLLER:-phys}

  arm:
    <<: *nodes
    profiles: [arm]
    devices: ["${SO101_PORT:-/dev/ttyACM0}:/dev/ttyACM0"]
    group_add: ["${SO101_PORT_GID:-20}"] # the group that owns the port: stat -c %g /dev/ttyACM0
    command: ros2 launch so101_bringup arm.launch.py controller:=${SO101_CONTROLLER:-phys} port:=/dev/ttyACM0

volumes:
  compiled:
