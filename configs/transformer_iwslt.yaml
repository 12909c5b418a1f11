# The Transformer at the size that is usual for IWSLT'14 German-English. It needs a GPU.
# It downloads the published archives, unless you give a corpus of your own.
system: transformer
data:
  name: iwslt14
text:
  vocab_size: 10000
  max_length: 250
model:
  embedding_size: 512
  feedforward_size: 1024
  layers: 6
  heads: 4
  norm: post
  shared_embedding: true
  dropout: 0.3
training:
  batch_size: 2048  # high enough that batch_tokens decides
  batch_tokens: 4096
  learning_rate: 5.0e-4
  decay: inverse_sqrt
  weight_decay: 1.0e-4
  average_steps: 3000
bleu:
  lowercase: true
stages:
  transformer: {steps: 50000, warmup_steps: 4000, validate_every: 1000}
  vnmt_transformer: {steps: 10000, warmup_steps: 500, validate_every: 1000}
  introvnmt_transformer: {steps: 5000, warmup_steps: 500, validate_every: 500}
