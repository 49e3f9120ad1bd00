# Seo's hybrid of a genetic algorithm and an SVM, for ordinary photographs.
# docs/papers.md lists what the paper leaves open and what is chosen here.
subject: photograph
families: [rgb-histogram, dominant-hsv, region-entropy]
selection:
  method: hybrid
  fitness: accuracy
  warm_start: false
  population: 20
  iterations: 30
  patience: 10
  neighbours: 20
  folds: 4
  sample: 1000
  fewest_labels: 20
  share: 1.0
normalisation:
  scaling: standard
  learn_metric: false
  unit_length: false
classifier: svm
