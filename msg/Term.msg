# What one variable adds to a law's drive.

Estimate[] estimates
string source
string factor      # another variable, which scales the term or switches it on
string[] together  # motors that only ever moved with `source`
