AWSTemplateFormatVersion: "2010-09-09"
Description: Lets one GitHub environment deploy one painwatch stack, with no stored keys.

Parameters:
  Repository:
    Type: String
    AllowedPattern: '[\w.-]+@\d+/[\w.-]+@\d+|[\w.-]+/[\w.-]+'
    ConstraintDescription: must be OWNER@ID/NAME@ID or OWNER/NAME, with no "repo:" before it
    Description: >-
      As the sub claim of the repository's OIDC tokens spells it. That is OWNER@ID/NAME@ID if it
      was made or renamed since 15 July 2026, or has opted in, and otherwise OWNER/NAME.
  Environment:
    Type: String
    AllowedValues: [staging, production]
  Stack:
    Type: String
    AllowedPattern: '[a-z][a-z0-9-]{0,22}[a-z0-9]'
    Description: The painwatch stack's name. IAM would cut a longer one short in role names.
  CreateProvider:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: false if the account already trusts GitHub's tokens

Conditions:
  CreatesProvider: !Equals [!Ref CreateProvider, "true"]

Resources:
  Provider:
    Type: AWS::IAM::OIDCProvider
    Condition: CreatesProvider
    Properties:
      Url: https://token.actions.githubusercontent.com
      ClientIdList: [sts.amazonaws.com]

  CodeBucket:
    Type: AWS::S3::Bucket
    Properties:
      VersioningConfiguration: {Status: Enabled}
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true

  # GitHub itself may only hand a template to CloudFormation, which acts as this role.
  CloudFormationRole:
    Type: AWS::IAM::Role
    Metadata:
      checkov:
        skip:
          - {id: CKV_AWS_107, comment: It makes a user pool and a key whose ids are not known before.}
          - {id: CKV_AWS_109, comment: It writes the key's policy and the functions' permissions.}
          - {id: CKV_AWS_110, comment: It makes the stack's roles and functions as a deployment must.}
          - {id: CKV_AWS_111, comment: Some of these services give resources ids and no names.}
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: cloudformation.amazonaws.com}
            Action: sts:AssumeRole
      Policies:
        - PolicyName: stack
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - apigateway:*
                  - cloudwatch:*
                  - cognito-idp:*
                  - events:*
                  - iot:*
                  - kms:*
                  - lambda:*
                  - logs:*
                Resource: "*"
              - Effect: Allow
                Action: [dynamodb:*, iam:*, s3:*, sns:*, sqs:*]
                Resource:
                  - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Stack}-*
                  - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:policy/${Stack}-*
                  - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${Stack}-*
                  - !Sub arn:${AWS::Partition}:s3:::${Stack}-*
                  - !Sub arn:${AWS::Partition}:sns:${AWS::Region}:${AWS::AccountId}:${Stack}-*
                  - !Sub arn:${AWS::Partition}:sqs:${AWS::Region}:${AWS::AccountId}:${Stack}-*
              - Effect: Allow
                Action: s3:GetObject
                Resource: !Sub ${CodeBucket.Arn}/*
              - Effect: Allow
                Action: cloudformation:CreateChangeSet
                Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:aws:transform/Serverless-2016-10-31

  StackAccess:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: cloudformation:DescribeStacks
            Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/${Stack}/*
          - Effect: Allow
            Action: s3:ListBucket
            Resource: !Sub arn:${AWS::Partition}:s3:::${Stack}-*
          - Effect: Allow
            Action: [kms:Decrypt, kms:GenerateDataKey]
            Resource: !Sub arn:${AWS::Partition}:kms:${AWS::Region}:${AWS::AccountId}:key/*
            Condition:
              StringEquals:
                kms:ViaService:
                  - !Sub s3.${AWS::Region}.amazonaws.com
                  - !Sub dynamodb.${AWS::Region}.amazonaws.com

  DeployRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRoleWithWebIdentity
            Principal:
              Federated: !If
                - CreatesProvider
                - !Ref Provider
                - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:oidc-provider/token.actions.githubusercontent.com
            Condition:
              StringEquals:
                token.actions.githubusercontent.com:aud: sts.amazonaws.com
                token.actions.githubusercontent.com:sub: !Sub repo:${Repository}:environment:${Environment}
      ManagedPolicyArns: [!Ref StackAccess]
      Policies:
        - PolicyName: deploy
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - cloudformation:CreateChangeSet
                  - cloudformation:DescribeChangeSet
                  - cloudformation:DescribeEvents
                  - cloudformation:DescribeStackEvents
                  - cloudformation:ExecuteChangeSet
                  - cloudformation:GetTemplateSummary
                  - cloudformation:ListStackResources
                Resource:
                  - !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/${Stack}/*
                  - !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:aws:transform/Serverless-2016-10-31
              - Effect: Allow
                Action: iam:PassRole
                Resource: !GetAtt CloudFormationRole.Arn
              - Effect: Allow  # a promotion's line in the audit trail
                Action: dynamodb:PutItem
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Stack}-AuditTable-*
                Condition:
                  ForAllValues:StringEquals: {dynamodb:LeadingKeys: [MODELS]}
              - Effect: Allow  # the smoke test
                Action: lambda:InvokeFunction
                Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${Stack}-ScoreFunction-*
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject]
                Resource:
                  - !Sub ${CodeBucket.Arn}/*
                  - !Sub arn:${AWS::Partition}:s3:::${Stack}-${AWS::AccountId}-${AWS::Region}/models/*

  RetrainRole:
    Type: AWS::IAM::Role
    Properties:
      MaxSessionDuration: 10800
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRoleWithWebIdentity
            Principal:
              Federated: !If
                - CreatesProvider
                - !Ref Provider
                - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:oidc-provider/token.actions.githubusercontent.com
            Condition:
              StringEquals:
                token.actions.githubusercontent.com:aud: sts.amazonaws.com
                token.actions.githubusercontent.com:sub: !Sub repo:${Repository}:environment:retraining
      ManagedPolicyArns: [!Ref StackAccess]
      Policies:
        - PolicyName: retrain
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [dynamodb:BatchGetItem, dynamodb:GetItem, dynamodb:Scan]
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Stack}-WardTable-*
              - Effect: Allow  # an export's lines in the audit trail
                Action: dynamodb:PutItem
                Resource: !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Stack}-AuditTable-*
              - Effect: Allow
                Action: s3:GetObject
                Resource:
                  - !Sub arn:${AWS::Partition}:s3:::${Stack}-${AWS::AccountId}-${AWS::Region}/evidence/*
                  - !Sub arn:${AWS::Partition}:s3:::${Stack}-${AWS::AccountId}-${AWS::Region}/baselines/*
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject]
                Resource: !Sub arn:${AWS::Partition}:s3:::${Stack}-trainingbucket-*/jobs/*
              - Effect: Allow
                Action: [iam:GetRole, iam:PassRole, iam:SimulatePrincipalPolicy]
                Resource: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/${Stack}-TrainingRole-*
              - Effect: Allow
                Action: [sagemaker:AddTags, sagemaker:CreateTrainingJob, sagemaker:DescribeTrainingJob]
                Resource: !Sub arn:${AWS::Partition}:sagemaker:${AWS::Region}:${AWS::AccountId}:training-job/painwatch-train-*
              - Effect: Allow
                Action: [logs:DescribeLogStreams, logs:GetLogEvents]
                Resource: !Sub arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:/aws/sagemaker/*

Outputs:
  DeployRole: {Value: !GetAtt DeployRole.Arn}
  RetrainRole: {Value: !GetAtt RetrainRole.Arn}
  CloudFormationRole: {Value: !GetAtt CloudFormationRole.Arn}
  CodeBucket: {Value: !Ref CodeBucket}
