# What a tree may test: a variable, or the ratio of two.

string numerator
string denominator
