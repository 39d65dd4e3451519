# With the command held, state `source` led to state `target`, `count` times.

int64 source
int64 target
int64 count
