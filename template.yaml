AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: painwatch scores bedside frames for pain and alerts a clinician. Research software.

Parameters:
  DashboardUrl:
    Type: String
    AllowedPattern: https://\S+
    Description: A notice links to <DashboardUrl>/alerts/<alert id>.

Globals:
  Function:
    Runtime: python3.13
    Architectures: [arm64]
    CodeUri: functions/
    Layers: [!Ref CoreLayer]
    Environment:
      Variables:
        WARD_TABLE: !Ref WardTable

Resources:
  Bucket:
    Type: AWS::S3::Bucket
    DependsOn: UploadQueuePolicy  # S3 tests its right to send as the bucket is made
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      # Named, so that the queue's policy can cite it without a cycle. The stack's name must
      # therefore be in lower case.
      BucketName: !Sub ${AWS::StackName}-${AWS::AccountId}-${AWS::Region}
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      LifecycleConfiguration:
        Rules:
          - {Id: frames, Prefix: frames/, Status: Enabled, ExpirationInDays: 2}
          - {Id: set-aside, Prefix: set-aside/, Status: Enabled, ExpirationInDays: 2}
      NotificationConfiguration:
        QueueConfigurations:
          - Event: s3:ObjectCreated:*
            Queue: !GetAtt UploadQueue.Arn
            Filter:
              S3Key:
                Rules: [{Name: prefix, Value: frames/}]

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: TlsOnly
            Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition:
              Bool: {aws:SecureTransport: "false"}

  UploadQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 720  # six times the function's timeout; a failure shortens it
      SqsManagedSseEnabled: true
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt UploadDeadLetters.Arn
        maxReceiveCount: 12  # about an hour of retries

  UploadDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true

  UploadQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref UploadQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: s3.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt UploadQueue.Arn
            Condition:
              StringEquals:
                aws:SourceAccount: !Ref AWS::AccountId
              ArnEquals:
                aws:SourceArn: !Sub arn:${AWS::Partition}:s3:::${AWS::StackName}-${AWS::AccountId}-${AWS::Region}

  ReadingsTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}

  WardTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
      StreamSpecification: {StreamViewType: NEW_IMAGE}

  NoticeTopic:
    Type: AWS::SNS::Topic
    Properties:
      DisplayName: painwatch

  NoticeDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true

  CoreLayer:
    Type: AWS::Serverless::LayerVersion
    Metadata: {BuildMethod: python3.13, BuildArchitecture: arm64}
    Properties:
      ContentUri: shared/
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [arm64]

  VisionLayer:
    Type: AWS::Serverless::LayerVersion
    Metadata: {BuildMethod: python3.13, BuildArchitecture: arm64}
    Properties:
      ContentUri: infra/vision_layer/
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [arm64]

  ScoreFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: painwatch_functions.score.handler
      Layers: [!Ref VisionLayer]
      MemorySize: 1769  # one full core
      Timeout: 120
      Environment:
        Variables:
          BUCKET: !Ref Bucket
          READINGS_TABLE: !Ref ReadingsTable
          QUEUE_URL: !Ref UploadQueue
          # Lambda shows more cores than it grants.
          OPENBLAS_NUM_THREADS: "1"
          OPENCV_FOR_THREADS_NUM: "1"
      Policies:
        - Version: "2012-10-17"
          Statement:
            - Effect: Allow
              Action: [s3:GetObject, s3:PutObject, s3:DeleteObject]
              Resource: !Sub ${Bucket.Arn}/frames/*
            - Effect: Allow
              Action: s3:PutObject
              Resource: !Sub ${Bucket.Arn}/set-aside/*
            - Effect: Allow
              Action: s3:GetObject
              Resource: !Sub ${Bucket.Arn}/models/*
            - Effect: Allow  # without it a deleted upload answers 403, and is retried for nothing
              Action: s3:ListBucket
              Resource: !GetAtt Bucket.Arn
            - Effect: Allow
              Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:PutItem]
              Resource: [!GetAtt ReadingsTable.Arn, !GetAtt WardTable.Arn]
            - Effect: Allow
              Action: dynamodb:ConditionCheckItem
              Resource: !GetAtt WardTable.Arn
            - Effect: Allow
              Action: sqs:ChangeMessageVisibility
              Resource: !GetAtt UploadQueue.Arn
      Events:
        Uploads:
          Type: SQS
          Properties:
            Queue: !GetAtt UploadQueue.Arn
            BatchSize: 10  # and no batching window, which can hold a quiet queue for 20 s
            FunctionResponseTypes: [ReportBatchItemFailures]

  NotifyFunction:
    Type: AWS::Serverless::Function
    Properties:
      Handler: painwatch_functions.notify.handler
      MemorySize: 256
      Timeout: 30
      Environment:
        Variables:
          TOPIC_ARN: !Ref NoticeTopic
          DASHBOARD_URL: !Ref DashboardUrl
      Policies:
        - Version: "2012-10-17"
          Statement:
            - Effect: Allow
              Action: [dynamodb:GetItem, dynamodb:PutItem]
              Resource: !GetAtt WardTable.Arn
            - Effect: Allow
              Action: sns:Publish
              Resource: !Ref NoticeTopic
      Events:
        Alerts:
          Type: DynamoDB
          Properties:
            Stream: !GetAtt WardTable.StreamArn
            StartingPosition: TRIM_HORIZON
            BatchSize: 25
            FunctionResponseTypes: [ReportBatchItemFailures]
            # Bounded, or one bad record would hold up every later alert for a day.
            BisectBatchOnFunctionError: true
            MaximumRetryAttempts: 10
            MaximumRecordAgeInSeconds: 3600
            DestinationConfig:
              OnFailure: {Type: SQS, Destination: !GetAtt NoticeDeadLetters.Arn}
            FilterCriteria:
              Filters:
                - Pattern: '{"dynamodb": {"NewImage": {"notice": {"S": ["due"]}}}}'

Outputs:
  Bucket: {Value: !Ref Bucket}
  UploadQueue: {Value: !Ref UploadQueue}
  UploadDeadLetters: {Value: !Ref UploadDeadLetters}
  ReadingsTable: {Value: !Ref ReadingsTable}
  WardTable: {Value: !Ref WardTable}
  NoticeTopic: {Value: !Ref NoticeTopic}
