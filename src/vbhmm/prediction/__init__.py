"""F̄ + log p₀ on a truth's expected counts, from the truth and the priors and with no data.

docs/prediction.md derives it. `theory.free_energy` is the public way in.
"""
