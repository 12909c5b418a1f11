# WMT'14 English-German with the sizes and settings of Sheng et al. (2020). It needs a GPU.
# It downloads the published archives, unless you give a corpus of your own.
#
# Two of its settings degenerate when tried on a small model (see docs/method.md):
# - With no free nats and no annealing, the posterior of VNMT collapses.
#   Remedy: --set=stages.vnmt.free_nats=4 --set=stages.vnmt.kl_warmup_steps=200
# - With 2 * beta > alpha, the inferer pushes real and generated KL alike to the margin.
#   Remedy: --set=stages.introvnmt.beta=0.5 --set=stages.introvnmt.margin=5
data:
  name: wmt14
text:
  vocab_size: 32000  # the paper uses BPE, and does not say of what size
  target_vocab_size: 32000
  max_words: 50
  max_length: 250  # pieces; high enough that max_words decides
model:
  embedding_size: 620
  encoder_size: 1000
  decoder_size: 1000
  attention_size: 1000
  latent_size: 2000
  dropout: 0.3
training:
  batch_size: 80
  learning_rate: 1.0e-4
  decay: none
  adam_beta_1: 0.9
  adam_beta_2: 0.999
  clip_norm: 1.0
  label_smoothing: 0
  average_steps: 1
search:
  beam_size: 10
bleu:
  lowercase: false
stages:  # the paper gives no lengths: each stage ends when dev BLEU ceases to rise
  rnnsearch:
    steps: 1000000
    warmup_steps: 0
    validate_every: 5000
  vnmt:
    steps: 1000000
    warmup_steps: 0
    validate_every: 5000
    free_nats: 0
    kl_warmup_steps: 0
  introvnmt:
    steps: 1000000
    warmup_steps: 0
    validate_every: 5000
    free_nats: 0
    margin: 100
    alpha: 1
    beta: 1
    gamma: 1
