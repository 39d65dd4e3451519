# Any base under ros2_control's diff_drive_controller, with an overview camera and a ball.
# Set `base` from your controller's parameters. It stops by itself after its cmd_vel_timeout.
# `qual_learner calibrate` makes a copy of this with the camera's view and the fence filled in.
name: diff_drive
step: 0.05

motors:  # 0.13 and 0.18 m/s; it turns on a radius of 1.25 tracks
  L: {unit: rad/s, values: [1.5, 3.5]}
  R: {unit: rad/s, values: [1.5, 3.5]}
actions: [[1.5, 3.5], [3.5, 3.5], [3.5, 1.5]]  # left, straight, right

objects:  # measure your own: the heights are of the marker and of the ball's centre
  robot: {marker: 0, size: 0.14, height: 0.2}
  ball: {colour: orange, size: 0.1, height: 0.05}

camera: {topic: image_raw}

variables:
  bd: {kind: distance, of: ball, from: robot}
  ba: {kind: bearing, of: ball, from: robot}

base:
  topic: diff_drive_controller/cmd_vel
  stamped: true
  odometry: diff_drive_controller/odom
  wheel_radius: 0.05
  track: 0.3  # wheel_separation
  radius: 0.25
  max_speed: 0.2
  max_turn_rate: 1.5

guard:
  clearance: 0.31
  acceleration: 0.8
  braking: 0.5
