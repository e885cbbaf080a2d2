# The protocol of Zhang et al. (2021) on three public logs:
#   pda run benchmarks/studies/zhang.yaml --data-dir ../shared/data
name: PD and PDA on three logs
protocol: zhang
seeds: [0, 1, 2]
baseline: BPRMF
data:
  - {name: MovieTweetings, log: movietweetings-100k.dat, split: {min_count: 5}}
  - {name: Online Retail, log: online-retail.parquet, split: {min_count: 10}}
  - {name: Globo, log: globo-news.parquet, end: 2017-10-18, split: {min_count: 10}}
models: [MostPop, BPRMF, PDG, PD, PDA, MostRecent, DecayPop, "recbole:PDA", "cornac:PDA"]
