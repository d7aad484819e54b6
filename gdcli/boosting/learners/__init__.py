"""Weak learners, and the searches that find the best one for a round.

`stump.py` and `tree.py` are the learners. `stumps/` and `trees/` search for them, among the
`splits/` of the table, and `engine.py` picks the search.
"""
