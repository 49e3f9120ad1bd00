extends: paper
selection: {method: none}
