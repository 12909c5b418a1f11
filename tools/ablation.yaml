# Rivals for tools/comparison.py: the control, the paper's objective, and remedies for it.
vnmt: {system: vnmt}
argmax: {stages.introvnmt.fakes: [argmax]}
greedy: {stages.introvnmt.fakes: [greedy]}
damaged: {stages.introvnmt.fakes: [corrupted, misaligned]}
paper: {}
aligning: {stages.introvnmt.fakes: [corrupted, misaligned], model.inferer: AligningInferer}
ranked: {stages.introvnmt.fakes: [better, worse]}
sampled: {stages.introvnmt.fakes: [sampled]}
