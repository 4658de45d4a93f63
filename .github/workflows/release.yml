name: Release

on:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      replace:
        description: Secrets to overwrite on the Workers, separated by spaces
        default: ""

permissions:
  contents: read

# One release at a time, and none is cut off by the next.
concurrency:
  group: release
  cancel-in-progress: false

jobs:
  checks:
    uses: ./.github/workflows/checks.yml

  # A deploy ends with its smoke test: the doctor's checks and one real turn.
  staging:
    needs: checks
    uses: ./.github/workflows/deploy.yml
    with:
      environment: staging
      replace: ${{ inputs.replace }}
    secrets: inherit

  production:
    needs: staging
    uses: ./.github/workflows/deploy.yml
    with:
      environment: production
      replace: ${{ inputs.replace }}
    secrets: inherit
