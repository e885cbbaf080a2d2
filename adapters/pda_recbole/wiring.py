"""What is added to each of RecBole's modules as it loads. Nothing is written to its folder."""

from pathlib import Path
from types import ModuleType

from pda_recbole import repairs

MODELS = ("AutoPDA", "PD", "PDA", "PDG", "BPRMF")


def adapt(module: ModuleType) -> None:
    repairs.repair(module)
    match module.__name__:
        case "recbole.model.general_recommender":
            module.__path__.append(str(Path(__file__).with_name("lookup")))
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
    if name not in (f"{model}Trainer" for model in MODELS):
        raise AttributeError(f"module 'recbole.trainer' has no attribute {name!r}")
    from pda_recbole.auto import AutoPDATrainer
    from pda_recbole.trainer import CoreTrainer

    return AutoPDATrainer if name == "AutoPDATrainer" else CoreTrainer
