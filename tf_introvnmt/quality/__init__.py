"""The judge: which words to distrust, and `quality`, the chance that a translation is sound.

Judging a pair:
    prediction, matcher   what D and E make of each piece, on both sides
    features              from those to the features of words, and of a sentence
    verdict               from those, with the weights in `judge`, to risks and `quality`

Fitting a judge, which `fitting` tells from top to bottom:
    matcher_training      E's verdicts on pieces
    redrawing, faults     D's wrong words and other synthetic faults, which `examples` puts in

`inference/judging.py` applies a judge to rows of raw text.
"""
