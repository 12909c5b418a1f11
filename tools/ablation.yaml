# Rivals for tools/comparison.py: the control, the paper's objective, and remedies for it.
vnmt: {system: vnmt}
paper: {}
greedy: {stages.introvnmt: {fakes: [greedy]}}
greedy_free: {stages.introvnmt: {fakes: [greedy], free_nats: 4}}
argmax_free: {stages.introvnmt: {fakes: [argmax], free_nats: 4}}
sampled_free: {stages.introvnmt: {fakes: [sampled], free_nats: 4}}
damaged: {stages.introvnmt: {fakes: [corrupted, misaligned]}}
damaged_free: {stages.introvnmt: {fakes: [corrupted, misaligned], free_nats: 4}}
aligning: {stages.introvnmt: {fakes: [corrupted, misaligned]}, model.inferer: AligningInferer}
ranked_free: {stages.introvnmt: {fakes: [better, worse], free_nats: 4}}
greedy_d: {stages.introvnmt: {fakes: [greedy], free_nats: 4, decoder_beta: 0.5}}
argmax_d: {stages.introvnmt: {fakes: [argmax], free_nats: 4, decoder_beta: 0.5}}
both: {stages.introvnmt: {fakes: [argmax, damaged], free_nats: 4}}
word_z: {stages.introvnmt: {fakes: [argmax, damaged], free_nats: 4}, base_system: vrnmt}
three: {stages.introvnmt: {fakes: [greedy, corrupted, misaligned], free_nats: 4}}
three_gumbel_d: {stages.introvnmt: {fakes: [gumbel, corrupted, misaligned], free_nats: 4, decoder_beta: 0.1}}
three_argmax_d: {stages.introvnmt: {fakes: [argmax, corrupted, misaligned], free_nats: 4, decoder_beta: 0.1}}
damaged_soft: {stages.introvnmt: {fakes: [corrupted, misaligned], free_nats: 4, hinge: soft}}
argmax_cold: {stages.introvnmt: {fakes: [argmax], free_nats: 4, decoder_beta: 0.5, temperature: 0.3}}
