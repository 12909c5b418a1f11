# Sized for tens of thousands of pairs and half an hour on a laptop: give it --max_minutes=30.
# It trains on Multi30k English-German unless --source and --target name a corpus of your own.
data:
  name: multi30k
text:
  vocab_size: 6000
model:
  embedding_size: 256
  encoder_size: 256
  decoder_size: 256
  attention_size: 128
  latent_size: 64
  dropout: 0.3
training:
  batch_size: 64
  batch_tokens: 1792  # reached by sentences of over 28 pieces
  learning_rate: 0.003
  weight_decay: 0.1
stages:
  rnnsearch: {steps: 10000, share: 0.65, validate_every: 1000}
  vnmt: {steps: 2000, share: 0.17, warmup_steps: 30, validate_every: 400}
  introvnmt: {steps: 1000, share: 0.18, warmup_steps: 20, validate_every: 150}
