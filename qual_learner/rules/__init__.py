"""Rules, landmarks and strata, after Mugan & Kuipers (2007)."""
