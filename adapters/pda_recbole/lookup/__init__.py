"""Added to the search path of `recbole.model.general_recommender`."""
