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
  latent_size: 32
  dropout: 0.1
training:
  batch_size: 32
  learning_rate: 0.006
# BLEU cannot see whether z has learned du and Sie, since search must guess between them. So the
# stages with z are validated only at their end, and no earlier model wins by a lucky guess.
stages:
  rnnsearch: {steps: 400, share: 0.2, warmup_steps: 50, validate_every: 200}
  vnmt: &sentence_z
    {steps: 700, share: 0.6, warmup_steps: 20, validate_every: 700,
     free_nats: 2, kl_weight: 0.1, kl_warmup_steps: 100}
  introvnmt: {steps: 200, share: 0.2, warmup_steps: 20, validate_every: 200, free_nats: 1}
  # Longer than rnnsearch: unless D already keeps to one form, each word's z chooses it anew.
  lstm: {steps: 2000, share: 0.35, warmup_steps: 50, validate_every: 1000, keep: last}
  sent: *sentence_z
  sdec: &word_z
    {steps: 900, share: 0.65, warmup_steps: 20, validate_every: 900,
     free_nats: 8, kl_weight: 0.05, kl_warmup_steps: 900, word_dropout: 0.15}
  vrnmt: *word_z
  aevnmt: {steps: 700, share: 0.6, warmup_steps: 20, validate_every: 700, kl_warmup_steps: 300}
  adversarial: {steps: 300, share: 0.3, warmup_steps: 20, validate_every: 150}
  recatten: &plain {steps: 1000, warmup_steps: 50, validate_every: 500}
  convencoder: *plain
  bpechar: *plain
  transformer: {steps: 600, share: 0.25, warmup_steps: 100, validate_every: 600}
  vnmt_transformer: {<<: *sentence_z, steps: 400, share: 0.35, validate_every: 400}
  introvnmt_transformer: {steps: 200, share: 0.4, warmup_steps: 20, validate_every: 200, free_nats: 1}
for_system:
  convencoder: {model: {layers: 4}}
  transformer: &transformer
    model: {layers: 2, feedforward_size: 128}
  vnmt_transformer: *transformer
  introvnmt_transformer: *transformer
