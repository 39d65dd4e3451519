# All that model.json holds.

Schema schema
RuleModel rules
TreeModel tree
Progress[] curve
Provenance provenance
Outdated[] outdated
