"""What is done to a run: plan, forecast, resume, submit, cancel, check and report it."""
