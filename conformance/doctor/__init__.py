"""`schedcheck doctor`: whether a target starts and does its job, and why not."""
