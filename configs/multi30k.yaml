data:
  name: multi30k
text:
  vocab_size: 4000
  target_vocab_size: 4000
model:
  embedding_size: 256
  encoder_size: 128
  decoder_size: 256
  attention_size: 128
  latent_size: 32
  dropout: 0.2
