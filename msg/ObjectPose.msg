# A tracked object on the floor, in the scene's frame.

string name
float64 x        # metres
float64 y
float64 heading  # radians, anticlockwise from +x
