# A qualitative value of one variable: a direction, a place among landmarks, or a truth value.

string variable
int8[<=1] direction
bool level  # the sensor gives a speed, so `direction` is the side of rest that it is on
string at   # landmark ids
string above
string below
bool[<=1] equals
