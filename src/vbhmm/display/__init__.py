"""The look that all figures and pages share."""
