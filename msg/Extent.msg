# An interval of one attribute. An end that is left out is open.

Attribute attribute
float64[<=1] low
float64[<=1] high
