# In the bin around centres[i], `effect` went in `direction` in shares[i] of counts[i] chances.

string effect
int8 direction
float64[] centres
float64[] shares
int64[] counts
