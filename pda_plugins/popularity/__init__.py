"""Item popularity over time: stages, drift, forecasts and groups."""
