# TurtleBot 4 on Jazzy or later, with an overview camera and a ball.
# Its Create 3 stops by itself 0.5 s after the last command.
# `qual_learner calibrate` makes a copy of this with the camera's view and the fence filled in.
name: turtlebot4
step: 0.05

motors:  # 0.13 and 0.18 m/s; it turns on a radius of 0.27 m
  L: {unit: rad/s, values: [2, 5]}
  R: {unit: rad/s, values: [2, 5]}
actions: [[2, 5], [5, 5], [5, 2]]  # left, straight, right

objects:  # measure your own: the heights are of the marker and of the ball's centre
  robot: {marker: 0, size: 0.14, height: 0.35}
  ball: {colour: orange, size: 0.1, height: 0.05}

camera: {topic: image_raw}

variables:
  bd: {kind: distance, of: ball, from: robot}
  ba: {kind: bearing, of: ball, from: robot}

base:
  topic: cmd_vel
  stamped: true
  shared_with: [teleop_twist_joy_node]  # always started; it sends only while a button is held
  wheel_radius: 0.03575
  track: 0.233
  radius: 0.18
  max_speed: 0.306
  max_turn_rate: 1.9

guard:
  clearance: 0.24
  acceleration: 0.9
  braking: 0.5
