# How one sensor moves.

Estimate[] estimates
string sensor
string form       # level, rate, acceleration, copy or derivative
Term[] terms      # the strongest first
bool is_unsigned  # the sensor reads a size, without its sign
float64 error     # RMS, of simulating `horizon` ahead on held-out stretches
float64 motion    # RMS, on the same rows, of assuming that the sensor stays where it is
float64 horizon
int64 trials      # the separate times that the strongest term's source changed by much
Stretch[] unexplained
Stretch[<=1] valid  # the rows that it describes, if the machine changed part-way
