# One value for each motor.

float64[] values
