# The explorer's answer to the observation of the same tick.

uint64 tick
string[] names
float64[] motors
string strategy
string intent      # what is being tried, and why
bool surprised     # the observation contradicted the model
bool refit_rules   # fit the rules again, up to and with this step
bool refit_tree
bool finished      # there is nothing more to learn
string alarm       # the rule that the robot no longer obeys
string[] outdated  # motors whose earlier effects are to be forgotten
