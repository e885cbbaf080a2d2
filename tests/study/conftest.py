import pytest


@pytest.fixture
def log_file(log, in_scratch_folder):
    log.to_frame().to_csv("log.csv", index=False)
