name: deploy to one environment
on:
  workflow_call:
    inputs:
      environment: {type: string, required: true}
permissions:
  contents: read
  id-token: write
jobs:
  deploy:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    environment: ${{ inputs.environment }}
    env:
      SAM_CLI_TELEMETRY: "0"
      PAINWATCH_STACK: ${{ vars.STACK }}
      CODE_BUCKET: ${{ vars.CODE_BUCKET }}
      CLOUDFORMATION_ROLE: ${{ vars.CLOUDFORMATION_ROLE }}
      ALARM_EMAIL: ${{ vars.ALARM_EMAIL }}
    steps:
      - name: Check that someone hears the alarms
        run: |
          if [[ "$ALARM_EMAIL" != ?*@?*.?* ]]; then
            echo "::error::Set this environment's ALARM_EMAIL variable to who hears the alarms."
            exit 1
          fi
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: {python-version: "3.13"}
      - uses: aws-actions/setup-sam@v2
        with: {use-installer: true}
      - run: pip install --constraint constraints.txt . && sam build
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.DEPLOY_ROLE }}
          aws-region: ${{ vars.AWS_REGION }}
      - run: >-
          sam deploy --stack-name "$PAINWATCH_STACK" --no-resolve-s3 --s3-bucket "$CODE_BUCKET"
          --role-arn "$CLOUDFORMATION_ROLE" --no-confirm-changeset --no-fail-on-empty-changeset
          --parameter-overrides "AlarmEmail=$ALARM_EMAIL"
      - name: Serve the starter if no model is served
        run: painwatch model promote starter --if-none
      - name: Check that the score function runs its model, with XNNPACK
        run: painwatch doctor --smoke-test
      - name: Check that the pages are served and the API refuses a stranger
        run: |
          url=$(aws cloudformation describe-stacks --stack-name "$PAINWATCH_STACK" --output text \
            --query "Stacks[0].Outputs[?OutputKey=='DashboardUrl'].OutputValue")
          curl --fail --silent --show-error --retry 3 "$url/config.json"
          test "$(curl --silent --output /dev/null --write-out '%{http_code}' "$url/api/me")" = 401
