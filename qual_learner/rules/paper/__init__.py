"""Mugan & Kuipers' miner as published, which `--strategy paper` runs."""
