# In its context, the cause brings about the effect.

string kind  # causal: the effect follows soon; functional: at once
Condition cause
Condition effect
string[] context
float64 reliability
int64 count
float64 delay        # seconds
float64[2] interval  # 95%, of the reliability
float64 entropy      # bits
ContextRow[] table
Revision[] history
float64 gain  # the effect's speed for each unit of command past the threshold
