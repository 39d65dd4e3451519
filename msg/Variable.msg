# One motor or sensor.

string name
string role  # motor or sensor
string unit
float64[<=2] bounds  # least and greatest, or empty
float64[] values     # the only values that it takes, if it is discrete
float64[<=1] period  # the length of one turn, if it wraps
