"""Decides what type some values have.

Events need a type that changes no value. `Fit` chooses it, from what `columns` finds in text and `trees` in
parsed values. The catalog only describes a column, so `estimates` allows for a few misfits.
"""
