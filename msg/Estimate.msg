# A parameter's value, and the range that holds the truth 95% of the time.

string name
float64 value
float64 low
float64 high
