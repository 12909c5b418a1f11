# The rivals of tools/experiments/comparison.py, each with its changes to the preset. The first is the control.
vnmt: {system: vnmt}
rnnsearch: {system: rnnsearch}
vrnmt: {system: vrnmt}
paper: {system: introvnmt, stages.introvnmt.objective: paper}
contrastive: {system: introvnmt, stages.introvnmt.objective: contrastive}
