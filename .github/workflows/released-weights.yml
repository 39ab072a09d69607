# Each engine on its released weights, on Apple Silicon. The reports and some speech are kept as artifacts.
name: Released weights

on:
  workflow_dispatch:
    inputs:
      engines:
        description: A JSON list of ENGINE or ENGINE:MODEL. The default is what should fit 7 GB of memory and 14 GB of disk.
        type: string
        default: '["piper", "kokoro", "magpie", "magpie-coreml", "chatterbox", "qwen3-tts", "gpt-sovits", "cosyvoice", "voxcpm:voxcpm1.5"]'
      runner:
        description: The label of an Apple Silicon runner
        type: string
        default: macos-15
      all_languages:
        description: Listen to every language of each model, and not only English
        type: boolean
        default: false
      accept_license:
        description: I have read the licence of each restricted model that I listed, and I accept it
        type: boolean
        default: false

permissions:
  contents: read

jobs:
  check:
    runs-on: ${{ inputs.runner }}
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        subject: ${{ fromJSON(inputs.engines) }}
    defaults:
      run:
        shell: bash
    env:
      SUBJECT: ${{ matrix.subject }}
      ALL_LANGUAGES: ${{ inputs.all_languages }}
      ACCEPT_LICENSE: ${{ inputs.accept_license }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: pip install '.[all]'
      - name: Name the artifact
        id: artifact
        run: echo "name=${SUBJECT//[^A-Za-z0-9._-]/_}" >> "$GITHUB_OUTPUT"
      - name: Verify, time and speak
        run: .github/check-engine reports
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: ${{ steps.artifact.outputs.name }}
          path: reports
