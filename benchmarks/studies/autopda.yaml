# AutoPDA against the other models, each tuned on the same validation rows:
#   pda run benchmarks/studies/autopda.yaml --data-dir ../shared/data
name: AutoPDA on three logs
protocol: zhang
seeds: [0, 1, 2, 3, 4]
baseline: PDA
data:
  - {name: MovieTweetings, log: movietweetings-100k.dat, split: {min_count: 5}}
  - {name: Online Retail, log: online-retail.parquet, split: {min_count: 10}}
  - {name: Globo, log: globo-news.parquet, end: 2017-10-18, split: {min_count: 10}}
models:
  - AutoPDA
  - name: PDA
    model: PDA
    tune: {gamma: [0.02, 0.06, 0.1, 0.16, 0.22, 0.3], l2: [0.003, 0.01], forecast: [last, linear]}
  - name: PDA, decayed forecast
    model: PDA(forecast=decay)
    tune:
      gamma: [0.02, 0.1, 0.22]
      half_life: [0.016, 0.062, 0.25, 1]
      inference_gamma: [0.1, 0.22, 0.4, 0.7, 1]
  - DecayPop
  - MostRecent
  - MostPop
  - {name: BPRMF-A, model: Adjusted(BPRMF), tune: {forecast: [last, linear]}}
  - {name: DICE-A, model: Adjusted(DICE), tune: {forecast: [last, linear]}}
  - BPRMFtPop
  - {name: UserKNN, model: UserKNN(feedback=implicit), tune: {max_nbrs: [20, 200]}}
  - {name: PD, model: PD, tune: {gamma: [0.02, 0.06]}}
  - {name: BPRMF, model: BPRMF, tune: {l2: [0.003, 0.01]}}
