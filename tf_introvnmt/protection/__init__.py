"""Keeping what a translation must keep: numbers, placeholders, tags and terms, in any model.

1. `marking` sets aside the spans that are not language, and `source` writes what the model reads:
   no tags, and a stand-in word for each placeholder.
2. The model translates that, and `loops` cuts any loop.
3. `matching` finds what each hypothesis has lost, so that the search's best sound one is chosen.
4. `mending` puts every span back: for its stand-in or, by the model's attention, where it belongs.
"""
