"""The methods `theory`, `cv` and `auto`: how thresholds, terms and coefficients are chosen."""
