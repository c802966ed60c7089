"""The particles and pores of a label image: finding, splitting and joining them, and the table of their shapes."""
