# Rows `first` to `last` of the trace, whose times are `start` and `end`.

int64 first
int64 last
float64 start
float64 end
