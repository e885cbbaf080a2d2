"""What is added to each of RecBole's modules as it loads. Nothing is written to its folder."""

from types import ModuleType

from pda_recbole import repairs


def adapt(module: ModuleType) -> None:
    repairs.repair(module)
    match module.__name__:
        case "recbole.trainer":
            vars(module)["__getattr__"] = _find_trainer
        case "recbole.config.configurator":
            from pda_recbole.config import extend_cache_keys, extend_config

            extend_config(module.Config)
            extend_cache_keys(module.dataset_arguments)
        case "recbole.data.dataset.dataset":
            from pda_recbole.dataset import extend_dataset

            extend_dataset(module.Dataset)
        case "recbole.evaluator.register":
            from pda_recbole.metrics import register_metrics

            register_metrics(module)
        case "recbole.trainer.trainer":
            from pda_recbole.metrics import extend_evaluation
            from pda_recbole.valid_metric import extend_valid_score

            extend_evaluation(module.Trainer, module.Collector)
            extend_valid_score(module)


def _find_trainer(name: str) -> type:
    from pda_recbole.naming import find_trainer

    return find_trainer(name)
