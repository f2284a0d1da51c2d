name: proxygate
description: Check that a deploy uses the proxy where it should, with a no_proxy that works.
inputs:
  args:
    description: >-
      The command and its arguments, such as "run --jobs 2 gate/*.yaml" or "kubespray .".
      They are split at white space, and patterns are expanded. Quotes have no meaning.
    required: true
  working-directory:
    description: The folder in which to run the command.
    default: .
  out:
    description: The folder for the reports, relative to working-directory. It is passed as --out.
    default: proxygate-out
  artifact-name:
    description: The name under which the reports are uploaded. Each job of a matrix needs its own.
    default: proxygate
outputs:
  exit-status:
    description: 0 for a pass, 1 for findings, 2 for bad usage, 125 for no verdict.
    value: ${{ steps.gate.outputs.exit-status }}
runs:
  using: composite
  steps:
    - name: Set up Go
      uses: actions/setup-go@v6
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false

    - name: Build proxygate
      id: build
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        CGO_ENABLED=0 go build -o "$RUNNER_TEMP/proxygate/bin/proxygate" ./cmd/proxygate
        echo "$RUNNER_TEMP/proxygate/bin" >>"$GITHUB_PATH"
        recipes=$(cat fixtures/images/* harness/internal/lab/image/{recipe,bootstrap}.go | sha256sum)
        echo "cache-prefix=proxygate-images-$RUNNER_ARCH-${recipes:0:16}-" >>"$GITHUB_OUTPUT"

    # A key ends with a hash of the images that it holds, so the prefix finds the newest set.
    - name: Restore the images
      id: restore
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/proxygate/images.tar
        key: ${{ steps.build.outputs.cache-prefix }}
        restore-keys: ${{ steps.build.outputs.cache-prefix }}

    - name: Load the images
      shell: bash
      run: |
        archive=$RUNNER_TEMP/proxygate/images.tar
        if [[ -f $archive ]]; then
          docker load --input "$archive" || echo "::warning::The cached images could not be loaded, so they will be built again."
          rm "$archive"
        fi

    - name: Run the gate
      id: gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGS: ${{ inputs.args }}
        OUT: ${{ inputs.out }}
      run: |
        # With no command, proxygate would print its help and succeed.
        [[ $ARGS == *[![:space:]]* ]] || { echo "::error::The input args is empty."; exit 2; }
        echo "reports=$(realpath --canonicalize-missing "$OUT")" >>"$GITHUB_OUTPUT"
        status=0
        # shellcheck disable=SC2086 # ARGS is meant to be split and expanded.
        proxygate $ARGS --out "$OUT" || status=$?
        echo "exit-status=$status" >>"$GITHUB_OUTPUT"
        exit "$status"

    - name: Upload the reports
      if: ${{ !cancelled() && steps.gate.outputs.reports }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.gate.outputs.reports }}

    - name: Pack the images
      id: pack
      if: ${{ !cancelled() && steps.gate.outputs.exit-status != '' }}
      continue-on-error: true
      shell: bash
      env:
        PREFIX: ${{ steps.build.outputs.cache-prefix }}
        RESTORED: ${{ steps.restore.outputs.cache-matched-key }}
      run: |
        images=$(docker images --format '{{.Repository}}:{{.Tag}}' 'localhost/proxygate/*' | sort)
        key=$PREFIX$(sha256sum <<<"$images" | cut -c1-16)
        if [[ -n $images && $key != "$RESTORED" ]]; then
          xargs docker save --output "$RUNNER_TEMP/proxygate/images.tar" <<<"$images"
          echo "key=$key" >>"$GITHUB_OUTPUT"
        fi

    - name: Cache the images
      if: ${{ !cancelled() && steps.pack.outputs.key }}
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/proxygate/images.tar
        key: ${{ steps.pack.outputs.key }}
