# The size of the base Transformer of Vaswani et al. (2017), on WMT'14 English-German. It needs GPUs.
# It downloads the published archives, unless you give a corpus of your own.
# Eight steps make an update of about 25,000 tokens, so each count below is eight times the paper's.
# Muon, R-Drop, pre-norm and a linear decay are the recipe of docs/results.md#a-longer-run.
# It has not been run at this size, and the learning rate is an estimate.
system: transformer
data:
  name: wmt14
text:
  vocab_size: 37000
  max_length: 250
model:
  embedding_size: 512
  feedforward_size: 2048
  layers: 6
  heads: 8
  shared_embedding: true
  dropout: 0.1
training:
  batch_size: 2048  # high enough that batch_tokens decides
  batch_tokens: 3200
  accumulate: 8
  optimizer: muon
  learning_rate: 1.0e-3
  weight_decay: 0.1
  r_drop: 3
  average_steps: 30000
search:
  beam_size: 4
stages:
  transformer: {steps: 800000, warmup_steps: 32000, validate_every: 16000}
  vnmt_transformer: {steps: 80000, warmup_steps: 4000, validate_every: 8000}
  introvnmt_transformer: {steps: 40000, warmup_steps: 4000, validate_every: 8000}
