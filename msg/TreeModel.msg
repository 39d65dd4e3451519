# What the tree learner knows after `steps` rows of experience.

Tree tree
Envisionment envisionment
int64 steps
int64 grown  # the rows that there were when the tree last took its shape
string[] sentences  # the findings in words, for readers; never read back
