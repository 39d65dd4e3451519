# A value at which behaviour changes. It lies between `low` and `high`.

string id
string variable
float64 low
float64 high
string kind     # given, threshold, lower_stop, upper_stop or contact
int64 found_at  # rows of experience
Evidence[<=1] evidence
