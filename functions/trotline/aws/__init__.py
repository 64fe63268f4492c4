"""The stack: DynamoDB and S3 as the store, SQS and SNS as delivery, and the three Lambda handlers."""
