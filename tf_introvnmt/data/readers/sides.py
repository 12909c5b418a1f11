"""The former name of `monolingual`, until its last importer has moved."""

from tf_introvnmt.data.readers.monolingual import read_sentences

read_side = read_sentences
