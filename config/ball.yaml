# Žabkar et al.'s robot and ball, on an open plane.
name: ball
step: 0.02

motors:
  L: {unit: rad/s, values: [4, 5]}
  R: {unit: rad/s, values: [4, 5]}
actions: [[4, 5], [5, 5], [5, 4]]  # left, straight, right

objects:
  robot: {marker: 0, size: 0.21, height: 0.19}
  ball: {colour: orange, size: 0.1, height: 0.05}

camera: {height: 13.0, field_of_view: 1.0, resolution: [1440, 1440]}  # it sees ±7 m

variables:
  bd: {kind: distance, of: ball, from: robot}
  ba: {kind: bearing, of: ball, from: robot}

base: {wheel_radius: 0.033, track: 0.160}

world:
  floor: {start_distance: [1.6, 2.9]}
