# Something that the data can't settle.

string kind
string[] variables
