# Predicts how the sensors change, `delay` seconds after a command. Node 0 is the root.

string[] sensors
string[] motors
TreeNode[] nodes
float64 delay
float64 step     # the usual time between rows
float64[] noise  # for each sensor, the standard deviation of its noise
int64[] windows  # for each sensor, the rows on either side that its slope was taken over
