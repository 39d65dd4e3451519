# A region of commands and sensor values in which the robot behaved in one way.

Extent[] extents
Behaviour behaviour
int64 count
