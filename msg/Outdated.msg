# These motors changed their ways: their commands in the run's first rows are no evidence.

string[] motors
int64 rows
