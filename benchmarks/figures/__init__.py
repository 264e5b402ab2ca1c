"""The docs' charts and tables, made from docs/figures/measurements.toml: `make figures`."""
