# The model that the benchmarks time. As RNNSearch it has 1.9M parameters beside its embeddings, as
# the peers have with every layer 256 wide: our decoder has two GRUs to their one and is narrower.
data:
  name: multi30k
text:
  vocab_size: 6000
model:
  embedding_size: 256
  encoder_size: 256
  decoder_size: 192
  attention_size: 128
  latent_size: 64
  readout: rms_norm
  dropout: 0.3
training:
  batch_size: 64
