"""`pda recbole`."""

from typer import Context


def recbole(context: Context) -> None:
    """Run RecBole itself, with its own flags and YAML files.

    For example: pda recbole --model=PDA --dataset=ml-100k --config_files=my.yaml --epochs=50
    """
    from pda_plugins import plugins

    plugins.lookup("framework", "recbole").launch(context.args)
