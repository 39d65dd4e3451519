# How a rule fared when its context variables had these values.

Condition[] conditions
int64 successes
int64 count
