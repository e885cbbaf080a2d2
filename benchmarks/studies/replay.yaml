# The last tenth of six logs, served step by step:
#   pda run benchmarks/studies/replay.yaml --data-dir ../shared/data
name: Replay of six logs
split: replay
seeds: [0, 1, 2]
data:
  - {name: MovieTweetings, log: movietweetings-100k.dat}
  - {name: Online Retail, log: online-retail.parquet}
  - {name: Globo, log: globo-news.parquet}
  - {name: Video games, log: video-games.parquet}
  - {name: Ciao, log: ciao.parquet}
  - {name: Steam, log: steam.parquet}
models: [AutoPDA, PDA, DecayPop]
