"""`pda models`."""

import inspect
from typing import Annotated

from typer import Argument

from pda_plugins.cli import flags


def models(
    name: Annotated[str | None, Argument(help="Explain this model's options.")] = None,
    json: flags.Json = False,
) -> None:
    """List the registered models with their options."""
    from pda_plugins import plugins
    from pda_plugins.report.machine import print_json
    from pda_plugins.report.terminal import print_table

    classes = plugins.registered("model") if name is None else {name: plugins.lookup("model", name)}
    fields = {n: cls.options_class.model_fields for n, cls in classes.items()}
    defaults = {
        n: {
            o: "required" if f.is_required() else f.get_default(call_default_factory=True)
            for o, f in own.items()
        }
        for n, own in fields.items()
    }
    if json:
        print_json(defaults)
    elif name is not None:
        print(f"{inspect.getdoc(classes[name])}\n")
        rows = ((o, str(defaults[name][o]), f.description or "") for o, f in fields[name].items())
        print_table(("Option", "Default", "Meaning"), rows, left=3)
    else:
        for n, cls in classes.items():
            summary = (inspect.getdoc(cls) or "").partition("\n")[0]
            print(f"{n}: {summary}\n    {', '.join(f'{o}={v}' for o, v in defaults[n].items())}")
        print()
        for prefix, framework in sorted(plugins.registered("framework").items()):
            state = "installed" if framework.installed else f"run {framework.install_command}"
            print(f"{prefix}:NAME: that framework's own model, or ours run through it ({state})")
        for kind in ("backbone", "forecast", "metric"):
            print(f"{kind.title()}s: {', '.join(plugins.registered(kind))}")
