"""The study that tests start from. It reads the file of the fixture `log_file`."""

import pda_plugins as pda


def run(out="out", **study):
    return pda.run_study(
        {"data": "log.csv", "models": "MostPop"} | study, out, workers=1, report=False
    )
