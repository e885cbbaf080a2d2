# The protocol of Daniil et al., with their five UserKNN configurations on the core:
#   pda run benchmarks/studies/daniil.yaml --data-dir ../shared/data
# benchmarks/daniil.py adds the other data and models, with the options that the authors tuned to.
name: UserKNN's options on Book-Crossing
protocol: daniil
split: {column: test_fold}
data:
  - {name: book-crossing, log: book-crossing.csv}
  - {name: scenario_1, log: book-crossing.csv, rating: scenario_1}
  - {name: scenario_2, log: book-crossing.csv, rating: scenario_2}
  - {name: scenario_3, log: book-crossing.csv, rating: scenario_3}
  - {name: scenario_4, log: book-crossing.csv, rating: scenario_4}
  - {name: scenario_5, log: book-crossing.csv, rating: scenario_5}
models:
  - model: UserKNN(max_nbrs=2733)
    grid: {min_sim: [-1, 0], min_nbrs: [1, 2]}
  - UserKNN(max_nbrs=2733, min_sim=-1, min_nbrs=1, similarity_over=common)
