"""What users take away: tensors, scripts and reports."""
