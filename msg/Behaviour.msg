# A qualitative class.

string directions  # for each sensor: +, -, 0, or ? for no claim
string signs       # of each sensor's derivative with respect to each motor's path
