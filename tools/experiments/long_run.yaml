# The longest run of docs/results.md: the tiny Transformer, with a recipe for hours of a CPU.
# tools.experiments.long_run trains it in both directions first, and then in one with R-Drop.
system: transformer
data:
  name: multi30k
text:
  vocab_size: 6000
model:
  embedding_size: 128
  feedforward_size: 256
  layers: 4
  shared_embedding: true
  dropout: 0.2
training:
  batch_size: 96
  batch_tokens: 2304
  optimizer: muon
  learning_rate: 0.005
  weight_decay: 0.1
  r_drop: 3
stages:
  transformer: {steps: 100000, warmup_steps: 150, validate_every: 1000, keep: last}
