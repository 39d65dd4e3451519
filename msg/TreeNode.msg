# A test of one attribute, or a leaf if it has no children.

Behaviour behaviour
int64 count
float64 purity
Attribute[<=1] attribute
float64[] thresholds
int64[] children  # indices, one for each interval between the thresholds
