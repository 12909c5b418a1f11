# A few minutes on a laptop, with no files and no network. The corpus is synthetic.
data:
  name: demo
text:
  vocab_size: 600
  max_length: 40
model:
  embedding_size: 64
  encoder_size: 48
  decoder_size: 96
  attention_size: 48
  latent_size: 8
  dropout: 0.1
training:
  batch_size: 32
  learning_rate: 0.006
stages:
  rnnsearch: {steps: 600, share: 0.45, warmup_steps: 50, validate_every: 200}
  vnmt: {steps: 500, share: 0.35, warmup_steps: 20, validate_every: 250, free_nats: 1.5, kl_warmup_steps: 100}
  introvnmt: {steps: 300, share: 0.2, warmup_steps: 20, validate_every: 150}
