# One row of the trace.

Observation observation
Command command   # what the explorer asked for
float64[] motors  # what was applied
uint64 segment    # rises after a reset, an override or a gap
string override   # the guard's reason for replacing the command, or empty
uint32 unconfirmed  # of the latest rows, how many the motion seen has yet to bear out
