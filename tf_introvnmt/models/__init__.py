"""The translation model, its inferer E and its decoder D, and a file for each paper.

In the equations of these files, words stand for their embeddings, and biases are left out.
"""
