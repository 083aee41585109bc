#import "parts.typ": *

= References

+ T. Hosino, K. Watanabe and S. Watanabe. _Stochastic Complexity of Variational Bayesian Hidden
  Markov Models_. Proceedings of the International Joint Conference on Neural Networks, 2005.
+ D. J. C. MacKay. _Equivalence of Linear Boltzmann Chains and Hidden Markov Models_. Neural
  Computation 8, 1996. We used the preprint of 31 March 1995.
+ E. Gassiat and J. Rousseau. _About the Posterior Distribution in Hidden Markov Models with
  Unknown Number of States_. arXiv:1207.2064.
+ Z. van Havre, J. Rousseau, N. White and K. Mengersen. _Overfitting Hidden Markov Models with an
  Unknown Number of States_. arXiv:1602.02466.
+ E. Lau, Z. Furman, G. Wang, D. Murfet and S. Wei. _The Local Learning Coefficient: A
  Singularity-Aware Complexity Measure_. AISTATS, 2025.

#quiet[
  We worked from [1] and [2], and read the abstracts of [3] to [5]. We know the results on exact
  Bayes as [1] reports them. Later work may hold our corrections and extensions; we claim none as
  new.
]
