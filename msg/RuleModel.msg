# What the rule learner knows after `steps` rows of experience.

Landmark[] landmarks
Rule[] rules
Stratum[] strata
Doubt[] doubts
Sensing[] sensing
int64 steps
float64 step_time
Relation[] relations
Law[] laws
Law[] former_laws  # what held before a machine changed part-way
Exclusion[] exclusions
string[] sentences  # the findings in words, for readers; never read back
