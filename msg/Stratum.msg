# Variables at one depth of the causal order.

string[] variables
