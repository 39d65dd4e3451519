# A robot's variables.

Variable[] motors
Variable[] sensors
MotorValues[] actions  # the only commands allowed; empty if the motors may be set freely
