# The Transformer at the size that is usual for IWSLT'14 German-English. It needs a GPU.
# It downloads the published archives, unless you give a corpus of your own.
# Muon, R-Drop, pre-norm and a linear decay are the recipe of docs/results.md#a-longer-run.
# It has not been run at this size, and the learning rate is an estimate.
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
  shared_embedding: true
  dropout: 0.3
training:
  batch_size: 2048  # high enough that batch_tokens decides
  batch_tokens: 4096
  optimizer: muon
  learning_rate: 1.0e-3
  weight_decay: 0.1
  r_drop: 5
  average_steps: 3000
bleu:
  lowercase: true
stages:
  transformer: {steps: 50000, warmup_steps: 4000, validate_every: 1000}
  vnmt_transformer: {steps: 10000, warmup_steps: 500, validate_every: 1000}
  introvnmt_transformer: {steps: 5000, warmup_steps: 500, validate_every: 500}
