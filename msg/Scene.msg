# The world at one instant.

std_msgs/Header header  # the stamp is `time`, and the poses are in its frame
uint64 tick
float64 time            # seconds, on the clock of the camera or the simulation
ObjectPose[] objects    # those in view; an unseen object is absent
string[] reading_names  # sensor values that are not poses
float64[] readings
bool reset              # something was moved by hand, or an episode began
