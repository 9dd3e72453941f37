"""The RQ worker and the job that it runs."""
