# The settings that reproduce a model.

string version
string command
string robot
string strategy
int64[<=1] seed
string[] recordings
string time_unit
string time_column
string clock
float64[<=1] command_life
float64[] command_rests
float64[] command_lives
Piece[] pieces
