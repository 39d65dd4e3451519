# One point of the learning curve.

int64 step
int64 landmarks
int64 rules
int64 leaves
float64 surprise  # the share of steps since the previous point that contradicted the model
