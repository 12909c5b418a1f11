# Sized for tens of thousands of pairs and half an hour on a laptop: give it --max_minutes=30.
# It trains on Multi30k English-German unless --source and --target name a corpus of your own.
data:
  name: multi30k
text:
  vocab_size: 6000
model:
  embedding_size: 128
  encoder_size: 128
  decoder_size: 128
  attention_size: 64
  latent_size: 64
  readout: rms_norm
  shared_embedding: true
  dropout: 0.2
training:
  batch_size: 48
  batch_tokens: 1152  # reached by sentences of over 24 pieces
  learning_rate: 0.005
  weight_decay: 0.1
stages:
  rnnsearch: {steps: 25000, share: 0.7, validate_every: 2500}
  vnmt: {steps: 2000, share: 0.15, warmup_steps: 30, validate_every: 400}
  introvnmt: {objective: contrastive, steps: 1000, share: 0.15, warmup_steps: 20, validate_every: 150}
  aevnmt: {steps: 3000, share: 0.3, warmup_steps: 30, validate_every: 500}
  adversarial: {steps: 1000, share: 0.2, warmup_steps: 30, validate_every: 200, adversary_steps: 30}
  transformer: {steps: 20000, share: 0.7, warmup_steps: 200, validate_every: 2000}
  vnmt_transformer: {steps: 2000, share: 0.15, warmup_steps: 30, validate_every: 400}
  introvnmt_transformer: {steps: 1000, share: 0.15, warmup_steps: 20, validate_every: 150}
for_system:
  bpechar:
    text: {vocab_size: 3000}
    model: {embedding_size: 64, decoder_size: 192, shared_embedding: false, dropout: 0.1}
    training: {batch_size: 32, batch_tokens: 4096, learning_rate: 0.007}
  convencoder:
    model: {layers: 2}
  transformer: &transformer
    model: {layers: 2, feedforward_size: 512, dropout: 0.1}
    training: {batch_size: 64, batch_tokens: 1536, optimizer: muon, learning_rate: 0.006}
  vnmt_transformer: *transformer
  introvnmt_transformer: *transformer
# IntroVNMT's later stages add no BLEU, so they are short and leave the translator as it is.
with_fitted_z:
  model: {z_enters: readout}
  stages:
    rnnsearch: {share: 0.98}
    vnmt:
      {share: 0.01, train_only: [z], learning_rate: 0.0005, warmup_steps: 5,
       kl_warmup_steps: 20, z_fit_tokens: 100000, steps: 1000}
    introvnmt:
      {share: 0.01, train_only: [z], learning_rate: 0.0005, warmup_steps: 2,
       steps: 300, validate_every: 60}
