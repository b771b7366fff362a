"""The sets of states that solvers work on: the lattice of totals, the game tree, and bins of a learner's weights."""
