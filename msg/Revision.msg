# One stage in the learning of a rule.

int64 step
string change  # found, landmark or context
string variable
float64 reliability
float64 entropy
