"""What painwatch keeps in DynamoDB and S3. docs/cloud.md describes the formats."""
