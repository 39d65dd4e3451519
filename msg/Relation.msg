# A sensor that is a weighted sum of others, so that it is known even while unobserved.

string variable
string[] terms
float64[] weights
float64 offset
