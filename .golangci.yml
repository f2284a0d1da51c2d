version: "2"
run:
  build-tags: [bench, browser, cluster, install, kubespray, privateengine, programs, registry]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, ginkgolinter, misspell, nolintlint, unconvert, unparam, usestdlibvars]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      dot-import-whitelist: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega, github.com/proxygate/proxygate/harness/matchers]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
