from .scoring import as_recommender as as_recommender
