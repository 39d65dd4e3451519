"""Every kind of machine, as a function that draws one at random."""

from benchmarks.plants.kinds import combined, mechanisms, motors

KINDS = {
    draw.__name__: draw
    for draw in (
        motors.plain_motor,
        motors.plain_position,
        motors.dead_band,
        motors.band_position,
        motors.band_with_jump,
        motors.lopsided,
        motors.saturation,
        motors.position_with_top_speed,
        motors.curve,
        motors.ignored_above,
        motors.magnitude,
        motors.acceleration_limit,
        motors.heater,
        motors.rate_sensor,
        motors.copy_sensor,
        motors.changes_part_way,
        motors.single_frequency,
        mechanisms.mass_with_friction,
        mechanisms.gravity_axis,
        mechanisms.pendulum,
        mechanisms.mass_on_spring,
        mechanisms.valley,
        mechanisms.servo,
        mechanisms.servo_in_other_units,
        mechanisms.servo_with_slack,
        mechanisms.servo_with_top_speed,
        mechanisms.servo_with_stops,
        mechanisms.servo_with_sag,
        mechanisms.servo_with_tip,
        combined.several_motors,
        combined.coupled_heaters,
        combined.twin_motors,
        combined.steering,
        combined.direction_pin,
        combined.interlock,
        combined.disconnected,
        combined.command_follows_sensor,
    )
}
