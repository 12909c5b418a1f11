# The model that tools/benchmark.py times. As RNNSearch it has 5.4M parameters, of which 3.1M are
# the source's and the target's embeddings.
data:
  name: multi30k
text:
  vocab_size: 6000
model:
  embedding_size: 256
  encoder_size: 256
  decoder_size: 256
  attention_size: 256
  latent_size: 64
  readout: rms_norm
  dropout: 0.3
training:
  batch_size: 64
  batch_tokens: 1536
