"""The model to compare with, in each form that a gate can give it."""
