# A scene as the learners see it.

uint64 tick
float64 time
string[] names
float64[] sensors  # NaN where unobserved
bool reset
