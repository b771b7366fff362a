"""Learners for partial feedback. Their formulas have n arms, T rounds, the weights w, the choice I and its loss x.

S is the total of the estimated losses. Unless its file says otherwise, a learner uses only x, whatever it is shown.
"""
