# TurtleBot3 Burger with no camera: it learns its wheels' dead bands and delays from odometry.
# Odometry drifts, so leave half a metre of free floor beyond the fence.
name: turtlebot3_burger_odometry
step: 0.05

motors:
  L: {unit: rad/s, bounds: [-4, 4]}
  R: {unit: rad/s, bounds: [-4, 4]}

objects:
  robot: {}

poses:
  robot: {topic: odom, type: nav_msgs/msg/Odometry}

variables:
  left:
    {kind: reading, unit: rad/s, topic: odom, type: nav_msgs/msg/Odometry, field: twist.twist.left_wheel}
  right:
    {kind: reading, unit: rad/s, topic: odom, type: nav_msgs/msg/Odometry, field: twist.twist.right_wheel}

base:
  topic: cmd_vel
  stamped: true
  wheel_radius: 0.033
  track: 0.160
  radius: 0.13
  max_speed: 0.22
  max_turn_rate: 2.84

guard:
  fence: [-0.75, -0.75, 0.75, 0.75]
  centred: true
  acceleration: 1.0
  braking: 0.5
