# TurtleBot3 Waffle or Waffle Pi on Jazzy or later, with an overview camera and a ball.
# It has no command timeout, so run the driver on the robot.
# `qual_learner calibrate` makes a copy of this with the camera's view and the fence filled in.
name: turtlebot3_waffle
step: 0.05

motors:  # the base cuts these to 0.11 and 0.16 m/s; it turns on a radius of 0.33 m
  L: {unit: rad/s, values: [2, 5]}
  R: {unit: rad/s, values: [2, 5]}
actions: [[2, 5], [5, 5], [5, 2]]  # left, straight, right

objects:  # measure your own: the heights are of the marker and of the ball's centre
  robot: {marker: 0, size: 0.14, height: 0.15}
  ball: {colour: orange, size: 0.1, height: 0.05}

camera: {topic: image_raw}

variables:
  bd: {kind: distance, of: ball, from: robot}
  ba: {kind: bearing, of: ball, from: robot}

base:
  topic: cmd_vel
  stamped: true
  wheel_radius: 0.033
  track: 0.287
  radius: 0.24
  max_speed: 0.26
  max_turn_rate: 1.82

guard:
  clearance: 0.3
  acceleration: 1.0
  braking: 0.5
