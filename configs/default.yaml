# The recipe for galaxies. docs/configs.md explains each key.
subject: galaxy
families:
  [morphology, light-profile, colour-profile, isophotes, bars, rings, arms, clumps, ridges, dust, companions,
   traits]
stretch: asinh-25
selection:
  method: bsca
  fitness: precision
  warm_start: true
  population: 10
  iterations: 15
  patience: 15
  neighbours: 20
  folds: 10
  sample: 2000
  fewest_labels: 100
  share: 0.66
normalisation:
  scaling: robust
  learn_metric: true
  unit_length: false
classifier: vote
seed: 0
