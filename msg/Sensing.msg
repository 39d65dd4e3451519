# What was measured of a variable itself.

string variable
float64[2] span
float64 noise  # the standard deviation of one reading
int64 window   # the steps over which its direction is judged
bool flag      # a sensor that only ever read 0 or 1
