"""How far a result can be trusted: intervals, rival readings, convergence and the verdict."""
