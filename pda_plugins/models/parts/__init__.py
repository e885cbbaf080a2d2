"""Interest, forecast and link, and the classes that join them into a model."""
