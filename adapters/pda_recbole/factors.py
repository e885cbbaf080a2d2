"""What a comparison's `factors` means for each of RecBole's general models."""

from typing import Any

from pda_plugins.adapter import InputError

# The keys that take the factors. The first that a model has is the one that we report.
_USUAL_KEYS = ("embedding_size", "mf_embedding_size", "mlp_embedding_size", "ui_embedding_size")
# These keep RecBole's size, which the key holds. The diffusion models do have an embedding_size,
# but it is that of the timestep.
OWN_SIZE = {
    "DiffRec": "dims_dnn",
    "LDiffRec": "in_dims",
    "MultiDAE": "latent_dimension",
    "MultiVAE": "latent_dimension",
    "NCEPLRec": "rank",
    "RaCT": "latent_dimension",
    "RecVAE": "latent_dimension",
}


def factor_settings(
    name: str, factors: int, defaults: dict[str, Any], given: dict[str, Any]
) -> dict[str, Any]:
    """The settings that give the model vectors of this length. At 64 they are RecBole's own."""
    if name in OWN_SIZE:
        return {}
    if name == "DMF":
        return {
            "user_embedding_size": factors,
            "item_embedding_size": factors,
            "user_hidden_size_list": [factors, factors],
            "item_hidden_size_list": [factors, factors],
        }
    settings: dict[str, Any] = {key: factors for key in _USUAL_KEYS if key in defaults}
    if name == "ConvNCF" and not given.keys() & {"cnn_kernels", "cnn_strides"}:
        n_layers = len(given.get("cnn_channels", defaults["cnn_channels"])) - 1
        sizes = _tiling_kernels(given.get("embedding_size", factors), n_layers)
        settings |= {"cnn_kernels": sizes, "cnn_strides": sizes}
    return settings


def _tiling_kernels(side: int, n_layers: int) -> list[int]:
    """Kernel sizes whose product is `side`, so that they use every factor and end in one cell."""
    primes, divisor = [], 2
    while side > 1:
        if side % divisor == 0:
            primes.append(divisor)
            side //= divisor
        else:
            divisor += 1
    sizes = [1] * n_layers
    for prime in reversed(primes):
        sizes[sizes.index(min(sizes))] *= prime
    return sorted(sizes, reverse=True)


def factors_of(config: Any) -> int | None:
    """The length of the vectors that the model is built with; None if it takes no factors."""
    if config["model"] in OWN_SIZE:
        return None
    if config["model"] == "DMF":
        return config["user_hidden_size_list"][-1]
    return next((config[key] for key in _USUAL_KEYS if key in config), None)


def check_factors(config: Any) -> None:
    """RecBole has bare assertions for these."""
    name, factors = config["model"], factors_of(config)
    if name == "DGCF" and factors % config["n_factors"]:
        raise InputError(
            f"recbole:DGCF cuts its vectors into n_factors={config['n_factors']} equal parts, "
            f"which {factors} factors do not allow. Change one of the two."
        )
    if name == "DMF" and factors != config["item_hidden_size_list"][-1]:
        raise InputError(
            "recbole:DMF needs user_hidden_size_list and item_hidden_size_list to end in one size."
        )
