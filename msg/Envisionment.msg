# The qualitative states, and how one leads to another.

State[] states
Transition[] transitions
string[] axes  # the sensors along which plans are made
Motion[] motions
