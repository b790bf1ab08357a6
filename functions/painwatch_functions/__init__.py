"""One thin handler for each Lambda function in template.yaml."""
