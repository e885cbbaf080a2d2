# The last stage of the six logs of replay.yaml:
#   pda run benchmarks/studies/stages.yaml --data-dir ../shared/data
name: The last stage of six logs
seeds: [0, 1, 2]
data:
  - {name: MovieTweetings, log: movietweetings-100k.dat, split: {kind: stage, min_count: 5}}
  - {name: Online Retail, log: online-retail.parquet, split: {kind: stage, min_count: 10}}
  - {name: Globo, log: globo-news.parquet, end: 2017-10-18, split: {kind: stage, min_count: 10}}
  - {name: Video games, log: video-games.parquet, split: {kind: stage, min_count: 5}}
  - {name: Ciao, log: ciao.parquet, split: {kind: stage, min_count: 5}}
  - {name: Steam, log: steam.parquet, split: {kind: stage, min_count: 5}}
models: [AutoPDA, DecayPop]
