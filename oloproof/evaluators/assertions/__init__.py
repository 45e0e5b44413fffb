"""`type: assertions`, which runs each case's own `assert` list.

Each item is an ordinary evaluator. The graph has the same steps for every case, so there is one
step, a slot, for each position and kind of item that the dataset has. The criterion's own step then
makes one verdict of what its slots found.
"""
