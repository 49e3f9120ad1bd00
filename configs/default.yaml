# The recipe for galaxies. docs/configs.md explains each key.
subject: galaxy
families:
  [morphology, light-profile, colour-profile, isophotes, bars, rings, arms, clumps, ridges, dust, companions]
selection:
  method: bsca
  fitness: precision
  warm_start: true
  population: 12
  iterations: 20
  patience: 8
  neighbours: 20
  folds: 10
  sample: 2000
  feature_cost: 0.0
normalisation:
  scaling: robust
  learn_metric: true
  unit_length: false
classifier: vote
seed: 0
