"""The generic Keras layers that the models are composed of.

Shapes use these letters throughout the package:

    B  sentences          S  source length     T  target length     K  hypotheses per sentence
    V  vocabulary size    W  embedding size    H  live hypotheses   M  size of an encoder's state
    A  attention size     Z  latent size       L  z's per pair      N  attention heads
"""
