"""The group lasso on a design: working sets, block descent, the duality gap and the path."""
