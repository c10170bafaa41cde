"""What the controller node is made of. Only `actions` and `trajectories` need ROS."""
