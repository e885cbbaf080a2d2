"""The experiments of Zhang et al. (2021), as a study's models."""

from typing import Any

FORECASTS = {"(a)": "last", "(b)": "linear"}
SUBSTAGES = (2, 4, 8, 16)


def _steps(first: float, last: float, step: float) -> list[float]:
    return [round(first + n * step, 2) for n in range(round((last - first) / step) + 1)]


def paper_models(full: bool, device: str, with_substages: bool) -> list[dict[str, Any]]:
    """With `full`, the paper's recipe and whole search. Otherwise ours, on a coarser grid."""
    training = {"recipe": "paper" if full else "fast", "device": device}
    penalties = [0.01, 1e-3, 1e-4, 1e-5, 1e-6, 0.0] if full else [0.01, 0.001]
    exponents: dict[str, Any] = {
        "gamma": _steps(0.02, 0.24 if full else 0.22, 0.02 if full else 0.04)
    }
    exponents |= {"l2": penalties} if full else {}
    # The margin is a count, so the best one depends on the log.
    of_dice = {"margin": [40, 10**6]} | ({"l2": penalties} if full else {})

    def plain(name: str, model: str, tune: dict[str, Any], **options: Any) -> dict[str, Any]:
        return {"name": name, "model": model, "options": training | options, "tune": tune}

    def wrapped(name: str, model: str, tune: dict[str, Any], **options: Any) -> dict[str, Any]:
        inner = {f"model.{option}": value for option, value in training.items()}
        own = of_dice if "DICE" in model else {"l2": penalties}
        tune = {f"model.{option}": values for option, values in own.items()} | tune
        return plain(name, model, tune) | {"options": inner | options}

    coverage = {"lambda_": _steps(0, 1, 0.1), "variant": ["smooth", "binary"]}
    compensation = {
        "alpha": _steps(0.1, 1.9, 0.2 if full else 0.6),
        "beta": _steps(0, 1, 0.2 if full else 0.5),
    }
    steering = {"inference_gamma": _steps(0.02, 1, 0.02)} if full else {}
    return [
        {"model": "MostPop"},
        plain("BPRMF", "BPRMF", {"l2": penalties}),
        wrapped("xQuAD", "XQuAD(BPRMF)", coverage),
        wrapped("BPR-PC", "PopularityCompensation(BPRMF)", compensation),
        plain("DICE", "DICE", of_dice),
        plain("PD", "PD", exponents),
        plain("PD-G", "PDG", exponents),
        {"model": "MostRecent"},
        plain("BPRMF(t)-pop", "BPRMFtPop", {"l2": penalties}),
        *(
            wrapped(f"{base}-A {way}", f"Adjusted({base})", steering, forecast=forecast)
            for base in ("BPRMF", "DICE")
            for way, forecast in FORECASTS.items()
        ),
        *(plain(f"PDA {way}", "PDA", exponents, forecast=name) for way, name in FORECASTS.items()),
        *(
            plain(f"PDA N={n}", "PDA", exponents, forecast="substage", n_substages=n)
            for n in (SUBSTAGES if with_substages else ())
        ),
        {"model": "DecayPop"},
        {"model": "AutoPDA"},
    ]
