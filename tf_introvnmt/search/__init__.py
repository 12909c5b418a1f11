"""Finding translations with a decoder's step: beam search, sampling and MBR."""
