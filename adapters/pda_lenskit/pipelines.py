"""A pipeline for lists in which seen items can come again."""

from typing import Any

from lenskit.basic.candidates import TrainingItemsCandidateSelector
from lenskit.pipeline import Pipeline, RecPipelineBuilder


def repeats_pipeline(scorer: Any, n: int | None = None) -> Pipeline:
    """As LensKit's `topn_pipeline`, but a user's own items are candidates too."""
    builder = RecPipelineBuilder()
    builder.scorer(scorer)
    builder.candidate_selector(TrainingItemsCandidateSelector(exclude=None))
    builder.ranker(n=n)
    return builder.build()
