# The longest run of docs/results.md: the tiny Transformer, with a recipe for hours of a CPU.
# Against transformer_tiny it has smaller batches, pre-norm, less dropout, and weight decay.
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
  dropout: 0.25
training:
  batch_size: 128
  batch_tokens: 3072
  learning_rate: 0.005
  weight_decay: 0.1
stages:
  transformer: {steps: 16000, warmup_steps: 400, validate_every: 1000}
