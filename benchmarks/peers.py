"""BPR in each library, behind one shape: a generator that trains and yields after each step."""

import contextlib
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

import pda_plugins as pda
from pda_plugins.data.arrays import Array
from pda_plugins.models.families.factorization import FactorModel
from pda_plugins.models.families.fused import Training

FACTORS, THREADS = 64, 2


class Step(NamedTuple):
    """The seconds that `epochs` more epochs took, and vectors whose products are the scores."""

    epochs: int
    seconds: float
    users: Array
    items: Array


def timed(action: Callable[..., Any], *args: Any, **kwargs: Any) -> float:
    start = time.perf_counter()
    action(*args, **kwargs)
    return time.perf_counter() - start


def matrix(log: pda.Interactions) -> csr_matrix:
    starts, items = log.by_user
    return csr_matrix((np.ones(len(items), np.float32), items, starts), (log.n_users, log.n_items))


def core(
    log: pda.Interactions, model: type[FactorModel] = pda.BPRMF, **options: Any
) -> Iterator[Step]:
    """Includes drawing the samples."""
    unfitted = model(factors=FACTORS, threads=THREADS, **options)
    unfitted.attach(log)
    training = Training(unfitted)
    for epoch in range(1, 10_000):
        seconds = timed(training.run_epoch, epoch)
        yield Step(1, seconds, training.users.vectors, training.items.vectors)


def implicit_model(**options: Any) -> Any:
    from implicit.cpu.bpr import BayesianPersonalizedRanking

    return BayesianPersonalizedRanking(FACTORS, num_threads=THREADS, **options)


def implicit(log: pda.Interactions, epochs: int = 1, **options: Any) -> Iterator[Step]:
    """Timed by its own callback, which leaves its set-up out."""
    model, ratings = implicit_model(iterations=epochs, **options), matrix(log)
    while True:
        times: list[float] = []
        with threadpool_limits(1, "blas"):  # as its documentation asks
            model.fit(ratings, False, callback=lambda _, seconds, *__, t=times: t.append(seconds))
        yield Step(epochs, sum(times), model.user_factors, model.item_factors)


def cornac(log: pda.Interactions, epochs: int = 1, **options: Any) -> Iterator[Step]:
    """Unseeded, since a seed drops it to one thread. Its set-up, a fit of 0 epochs, is left out."""
    from cornac.models import BPR

    from pda_cornac.dataset import to_dataset

    dataset, model = to_dataset(log, log, None), BPR(k=FACTORS, num_threads=THREADS, **options)
    warnings.filterwarnings("ignore", "Model is already fitted")
    model.max_iter = 0
    set_up = min(timed(model.fit, dataset) for _ in range(3))
    model.max_iter = epochs
    while True:
        seconds = timed(model.fit, dataset) - set_up
        yield Step(epochs, seconds, model.get_user_vectors(), model.get_item_vectors())


def recbole(log: pda.Interactions, model: str = "BPR", **options: Any) -> Iterator[Step]:
    """The epoch of the trainer that RecBole picks for the model."""
    import torch
    from recbole.utils import get_model, get_trainer

    from pda_recbole.memory import LogDataset, PlainConfig, training_loader

    torch.set_num_threads(THREADS)
    warnings.simplefilter("ignore", FutureWarning)
    config = PlainConfig(
        model, "log", config_dict={"embedding_size": FACTORS, "threads": THREADS} | options
    )
    dataset = LogDataset(config, log)
    loader, network = training_loader(config, dataset), get_model(model)(config, dataset)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        trainer = get_trainer(config["MODEL_TYPE"], model)(config, network)
        trainer.tensorboard.close()
    for epoch in range(10_000):
        seconds = timed(trainer._train_epoch, loader, epoch)
        tables = (network.user_embedding, network.item_embedding)
        yield Step(1, seconds, *(table.weight.detach().numpy()[1:] for table in tables))
