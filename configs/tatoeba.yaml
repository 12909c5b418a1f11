# Tatoeba English-German: short everyday sentences, many with several translations (du, Sie, ihr).
# Sized for half an hour on a laptop: give it --max_minutes=30.
data:
  name: tatoeba
text:
  vocab_size: 4000
  target_vocab_size: 4000
  max_length: 60
model:
  embedding_size: 256
  encoder_size: 128
  decoder_size: 256
  attention_size: 128
  latent_size: 32
  readout: rms_norm
  dropout: 0.1
training:
  batch_size: 96
  batch_tokens: 1536
  learning_rate: 0.003
  weight_decay: 0.05
stages:
  rnnsearch: {steps: 20000, share: 0.7, validate_every: 2000}
  vnmt: {steps: 5000, share: 0.15, warmup_steps: 30, validate_every: 1000}
  introvnmt: {objective: contrastive, steps: 2000, share: 0.15, warmup_steps: 20, validate_every: 500}
  lstm: {steps: 20000, share: 0.65, validate_every: 2000}
  sdec: &stochastic
    {steps: 10000, share: 0.35, warmup_steps: 30, validate_every: 2000, keep: last,
     free_nats: 8, kl_warmup_steps: 1600}
  sent: *stochastic
  vrnmt: *stochastic
# IntroVNMT's later stages add no BLEU, so they are short and leave the translator as it is.
with_fitted_z:
  model: {z_enters: readout}
  stages:
    rnnsearch: {share: 0.98}
    vnmt:
      {share: 0.01, train_only: [z], learning_rate: 0.0005, warmup_steps: 5,
       kl_warmup_steps: 20, z_fit_tokens: 100000}
    introvnmt:
      {share: 0.01, train_only: [z], learning_rate: 0.0005, warmup_steps: 2}
