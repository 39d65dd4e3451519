# Something that the data rules out.

string kind          # effect or dead_band: any that there is, is smaller than `bound`
string[2] variables  # a motor, then a sensor
float64 bound
