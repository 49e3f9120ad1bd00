# Abd El Aziz, Selim and Xiong 2017. docs/papers.md lists what the paper leaves open and what is chosen here.
subject: galaxy
families: [colour-moments, co-occurrence, contour-moments]
selection:
  method: bsca
  fitness: accuracy
  warm_start: false
  population: 20
  iterations: 30
  patience: 10
  neighbours: 20
  folds: 10
  sample: 4000
  fewest_labels: 20
  share: 1.0
normalisation:
  scaling: standard
  learn_metric: false
  unit_length: false
classifier: vote
