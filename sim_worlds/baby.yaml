# The robot baby of baby.sdf, seen through its overview camera.
name: baby
step: 0.05

motors:
  u_x: {unit: "N", bounds: [-500, 500]}
  u_y: {unit: "N", bounds: [-500, 500]}

objects:
  hand: {colour: blue, shape: square, size: 2.0, height: 0.4}
  block: {colour: red, shape: square, size: 2.0, height: 0.4}

camera: {height: 20, field_of_view: 0.5212047835, resolution: [256, 256], noiseless: true}

variables:
  h_x: {kind: position, of: hand, axis: x}
  h_y: {kind: position, of: hand, axis: y}
  h_a: {kind: visibility, of: hand}
  b_x: {kind: position, of: block, axis: x}
  b_y: {kind: position, of: block, axis: y}
  b_a: {kind: visibility, of: block}
  c_x: {kind: offset, of: hand, from: block, axis: x, within: 4.0}
  c_y: {kind: offset, of: hand, from: block, axis: y, within: 4.0}
  e: {kind: gap, of: hand, from: block, within: 4.0}

world:
  tray:
    placed_within: 3.5
    patience: 300
    # In Gazebo the physics is baby.sdf's. These copy it, for the built-in world.
    mass: 5
    coulomb_friction: 300
    viscous_friction: 50
    wall: 2.0
    edge: 3.8
