# Under `action`, near `place`, the envisionment's axes changed at `rates` per second.

float64[] action
float64[] place
float64[] rates
int64 count
