"""Hidden Markov models, Boltzmann chains and the conversion between them."""
