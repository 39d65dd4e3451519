# The robot and the ball of ball.sdf, seen through its overview camera.
name: ball_arena
step: 0.05

motors:
  L: {unit: rad/s, values: [4, 5]}
  R: {unit: rad/s, values: [4, 5]}
actions: [[4, 5], [5, 5], [5, 4]]  # left, straight, right

objects:
  robot: {marker: 0, size: 0.14, height: 0.1}
  ball: {colour: orange, size: 0.1, height: 0.05}

camera: {height: 4, field_of_view: 0.8248208832, resolution: [560, 560], noiseless: true}

variables:
  bd: {kind: distance, of: ball, from: robot}
  ba: {kind: bearing, of: ball, from: robot}

base: {wheel_radius: 0.033, track: 0.160}

guard:
  fence: [-1.5, -1.5, 1.5, 1.5]
  clearance: 0.2

world:
  floor: {start_distance: [0.5, 1.3]}
