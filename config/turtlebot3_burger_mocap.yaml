# TurtleBot3 Burger and a ball under motion capture. Set the topics and the fence to your lab's.
name: turtlebot3_burger_mocap
step: 0.05

motors:
  L: {unit: rad/s, values: [3, 5]}
  R: {unit: rad/s, values: [3, 5]}
actions: [[3, 5], [5, 5], [5, 3]]  # left, straight, right

objects:
  robot: {}
  ball: {}

poses:
  robot: {topic: mocap/robot/pose}
  ball: {topic: mocap/ball/pose}

variables:
  bd: {kind: distance, of: ball, from: robot}
  ba: {kind: bearing, of: ball, from: robot}

base:
  topic: cmd_vel
  stamped: true
  wheel_radius: 0.033
  track: 0.160
  radius: 0.13
  max_speed: 0.22
  max_turn_rate: 2.84

guard:
  fence: [-1.2, -1.2, 1.2, 1.2]
  clearance: 0.2
  acceleration: 1.0
  braking: 0.5
