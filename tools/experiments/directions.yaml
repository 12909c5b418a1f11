# Rivals for tools/experiments/comparison.py: what learning the way back costs the first direction.
one_way: {system: rnnsearch}
both_ways: {system: rnnsearch, training.both_directions: true}
