# Build from the root of the repository: docker build -f docker/Dockerfile .
FROM ros:jazzy-ros-base AS runtime
SHELL ["/bin/bash", "-o", "pipefail", "-c"]

# The ROS repository keeps only each package's newest version, so a pin would break at its next sync.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        python3-venv \
        ros-jazzy-control-msgs \
        ros-jazzy-controller-manager \
        ros-jazzy-forward-command-controller \
        ros-jazzy-joint-state-topic-hardware-interface \
        ros-jazzy-joint-trajectory-controller \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o ubuntu -g ubuntu /opt/so101 /home/ubuntu/.cache /home/ubuntu/.cache/so101-precision

# The base image's own user, with id 1000.
USER 1000:1000
WORKDIR /opt/so101
COPY --chown=1000:1000 . .
# hadolint ignore=SC1091
RUN source /opt/ros/jazzy/setup.bash && PIP_NO_CACHE_DIR=1 make build

ENTRYPOINT ["/opt/so101/docker/entrypoint.sh"]
# ros2 launch stops its nodes in order on SIGINT, but abandons them on SIGTERM.
STOPSIGNAL SIGINT
CMD ["ros2", "launch", "so101_bringup", "arm.launch.py"]

FROM runtime AS test
CMD ["make", "test"]

FROM runtime
