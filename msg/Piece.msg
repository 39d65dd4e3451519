# A file, or a segment of one, which begins at this row of the trace and at this time.

string name
int64 row
float64 time
