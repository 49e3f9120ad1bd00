extends: paper
families: [colour-moments]
selection: {method: none}
