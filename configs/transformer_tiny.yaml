# The tiny Transformer of Wu et al. (2021) for Multi30k, with their recipe. It is meant for a GPU.
# The moving average of the weights stands in for their mean of the last ten epochs.
system: transformer
data:
  name: multi30k
text:
  vocab_size: 10000
model:
  embedding_size: 128
  feedforward_size: 256
  layers: 4
  heads: 4
  norm: post
  shared_embedding: true
  dropout: 0.3
training:
  batch_size: 4096  # high enough that batch_tokens decides
  batch_tokens: 8192
  learning_rate: 0.005
  decay: inverse_sqrt
  average_steps: 300
stages:
  transformer: {steps: 8000, warmup_steps: 2000, validate_every: 100}
  vnmt_transformer: {steps: 1000, warmup_steps: 100, validate_every: 100}
  introvnmt_transformer: {steps: 500, warmup_steps: 100, validate_every: 100}
