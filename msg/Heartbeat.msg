# A node's sign of life, by which a stalled run names the node that holds it up.

string node
bool ready    # every topic that it needs has a publisher
bool busy     # a fit is under way
uint64 count  # the steps that it has dealt with
