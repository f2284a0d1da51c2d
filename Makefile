# Static binaries run in any node image.
export CGO_ENABLED = 0

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
# A count of inputs: at the end of a duration, go test can fail with "context deadline exceeded" and no input.
FUZZTIME ?= 10000x
# Further flags for the suites, such as GINKGO_FLAGS='--focus upgrade -v'.
GINKGO_FLAGS ?=

GINKGO = go tool ginkgo --fail-on-empty $(GINKGO_FLAGS)
UNIT = $$(go list ./... | grep -v '/scenarios$$')
FAST = !slow && !kubespray
CORPUS = corpus
DEMO = scenarios/corpus/no-proxy-list-of-characters

LINT_VERSION = v2.15.0
LINT = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/proxygate/golangci-lint-$(LINT_VERSION)/golangci-lint
LINT_TAGS = $(shell sed -n 's/^ *build-tags: *\[\(.*\)\]/\1/p' .golangci.yml | tr -d ' ')

.PHONY: help
help: ## list the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

.PHONY: build
build: ## build bin/proxygate
	go build -o bin/proxygate ./cmd/proxygate

.PHONY: engine
engine: ## use the container engine that answers, or start a private one
	@fixtures/engine.sh start

.PHONY: engine-stop
engine-stop: ## end the private engine
	@fixtures/engine.sh stop

.PHONY: demo
demo: build engine ## catch a faulty deploy, then pass its fix
	@echo '== A faulty deploy: proxygate must fail it.'
	@bin/proxygate run $(DEMO).red.yaml; status=$$?; \
		[ $$status = 1 ] || { echo "demo: expected exit status 1, got $$status" >&2; exit 1; }
	@echo '== Its fix: proxygate must pass it.'
	@bin/proxygate run $(DEMO).green.yaml
	@echo '== Both verdicts are right.'

.PHONY: test
test: engine ## run the unit tests and the fast specs
	go test $(UNIT)
	$(GINKGO) -p --label-filter='$(FAST)' ./scenarios

.PHONY: corpus
corpus: engine ## run every fault of the corpus and its green twin
	$(GINKGO) -p --label-filter='$(CORPUS)' ./scenarios

.PHONY: test-slow
test-slow: engine ## run the slow specs that are not part of the corpus
	$(GINKGO) -p --label-filter='slow && !corpus && !kubespray' ./scenarios

.PHONY: test-kubespray
test-kubespray: ## run the specs on real Kubespray; needs KUBESPRAY=PATH, takes ONLY=COMMIT or another label
	@[ -d '$(KUBESPRAY)' ] || { echo 'test-kubespray: set KUBESPRAY=PATH to a clone of kubernetes-sigs/kubespray' >&2; exit 2; }
	@fixtures/engine.sh start
	KUBESPRAY="$$(cd '$(KUBESPRAY)' && pwd)" $(GINKGO) -p --timeout=8h --label-filter='!mutations$(if $(ONLY), && ($(ONLY)))' --tags=kubespray ./scenarios/kubespray

.PHONY: test-mutations
test-mutations: ## break Kubespray's proxy sites, and count what the gate catches; needs KUBESPRAY=PATH, takes SEED=N and DRY_RUN=1
	@[ -d '$(KUBESPRAY)' ] || { echo 'test-mutations: set KUBESPRAY=PATH to a clone of kubernetes-sigs/kubespray' >&2; exit 2; }
	@fixtures/engine.sh start
	KUBESPRAY="$$(cd '$(KUBESPRAY)' && pwd)" $(GINKGO) -v --timeout=8h --label-filter='mutations$(if $(ONLY), && ($(ONLY)))' --tags=kubespray ./scenarios/kubespray

.PHONY: kubespray-mirror
kubespray-mirror: ## assemble a mirror for the cluster depth; needs KUBESPRAY=PATH, takes MIRROR=DIR and REV=REV
	@[ -d '$(KUBESPRAY)' ] || { echo 'kubespray-mirror: set KUBESPRAY=PATH to a clone of kubernetes-sigs/kubespray' >&2; exit 2; }
	go run ./harness/internal/author/kubespray/assemble -out '$(MIRROR)' -rev '$(REV)' '$(KUBESPRAY)'

.PHONY: test-cluster
test-cluster: ## bring real clusters up and upgrade them; needs KUBESPRAY=PATH, python3 and a mirror, takes MIRROR=DIR
	@[ -d '$(KUBESPRAY)' ] || { echo 'test-cluster: set KUBESPRAY=PATH to a clone of kubernetes-sigs/kubespray' >&2; exit 2; }
	@fixtures/engine.sh start
	go test -tags=cluster -run=TestGuard ./harness/internal/lab
	KUBESPRAY="$$(cd '$(KUBESPRAY)' && pwd)" MIRROR='$(abspath $(MIRROR))' $(GINKGO) --timeout=4h --tags=cluster --label-filter=cluster ./scenarios

.PHONY: test-engine
test-engine: ## start, kill and stop a throw-away private engine; needs root
	go test -count=1 -tags=privateengine ./fixtures

.PHONY: test-install
test-install: engine dist ## run a scenario in each set-up of docs/install.md; needs root and the packages named there
	$(GINKGO) --timeout=2h --tags=install ./scenarios/install

.PHONY: test-newest-ansible
test-newest-ansible: engine ## run the Ansible callback under Debian unstable's ansible-core; needs root and mmdebstrap
	$(GINKGO) --tags=install --label-filter=newest-ansible ./scenarios/install

.PHONY: corpus-forky
corpus-forky: engine ## run the corpus on Debian forky's Docker, with the containerd image store; needs root
	FORKY_SEED=1 scenarios/install/testdata/forky.sh $(MAKE) corpus

.PHONY: test-registry
test-registry: ## record and replay a real registry server; needs Debian's docker-registry
	go test -count=1 -tags=registry -run=TestRealRegistry ./harness/internal/internet/mirror

.PHONY: test-programs
test-programs: ## hold the settings readers against real programs; needs Debian's dnf, python3-pip, wget and a docker client
	go test -count=1 -tags=programs -run=TestProgram ./harness/internal/settings

.PHONY: test-browser
test-browser: ## test report.html in Chromium, found on PATH or named by CHROMIUM
	go test -tags=browser -run=Browser ./harness/internal/report

.PHONY: race-unit
race-unit: export CGO_ENABLED = 1
race-unit: engine ## run the unit tests under the race detector
	go test -race $(UNIT)

.PHONY: race
race: export CGO_ENABLED = 1
race: race-unit ## run the unit tests and the fast specs under the race detector
	$(GINKGO) -p --race --label-filter='$(FAST)' ./scenarios

.PHONY: fuzz
fuzz: ## run each fuzz test for FUZZTIME
	@set -e; for file in $$(grep -rl --include='*_test.go' '^func Fuzz' .); do \
		for name in $$(sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\).*/\1/p' $$file); do \
			echo "== $$name in $${file%/*}"; \
			go test -run='^$$' -fuzz="^$$name\$$" -fuzztime=$(FUZZTIME) -fuzzminimizetime=20x $${file%/*}; \
		done; \
	done

.PHONY: lint
lint: $(LINT) ## run go vet and golangci-lint
	go vet -tags=$(LINT_TAGS) ./...
	$(LINT) run --allow-serial-runners ./...

$(LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

.PHONY: dist
dist: ## build release archives for PLATFORMS, with checksums, in dist/
	fixtures/dist.sh '$(VERSION)' $(PLATFORMS)

.PHONY: bench-proxy
bench-proxy: build ## measure the proxy beside squid, tinyproxy and mitmproxy, which it installs if it can
	@PATH="$$PATH:/usr/sbin"; missing=; \
		for pair in squid:squid tinyproxy:tinyproxy-bin mitmdump:mitmproxy; do \
			command -v $${pair%:*} >/dev/null || missing="$$missing $${pair#*:}"; \
		done; \
		[ -z "$$missing" ] && exit 0; \
		[ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null || { echo "bench-proxy: install Debian's$$missing" >&2; exit 2; }; \
		echo "bench-proxy: installing$$missing"; \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $$missing
	go test -tags=bench -count=1 -v -timeout=30m ./fakeproxy/internal/bench -args -proxygate='$(CURDIR)/bin/proxygate' $(BENCH_FLAGS)

.PHONY: test-differential
test-differential: engine ## hold the no_proxy models against the real clients in 2,000 cases
	DIFFERENTIAL_CASES=$${DIFFERENTIAL_CASES:-2000} $(GINKGO) -p --timeout=2h ./harness/internal/rules/noproxy/differential

MOLECULE = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/proxygate/molecule
FIRST_RELEASE = c02eb0d
LAB_BENCH = go test -tags=bench -count=1 -v -timeout=2h ./scenarios/bench

.PHONY: bench
bench: bench-proxy bench-lab bench-judge bench-large ## measure everything in docs/performance.md; the Kubespray gate too, with KUBESPRAY=PATH
	$(if $(KUBESPRAY),$(MAKE) bench-kubespray,@echo 'bench: the Kubespray gate was not measured: set KUBESPRAY=PATH')

.PHONY: bench-lab
bench-lab: build engine $(MOLECULE) ## measure the lab beside plain containers and Molecule; needs docker and micromamba
	$(LAB_BENCH) -skip='Steady|Kubespray' -proxygate='$(CURDIR)/bin/proxygate' -molecule='$(MOLECULE)' $(BENCH_FLAGS)

$(MOLECULE):
	micromamba create --quiet --yes --prefix '$@' --channel conda-forge molecule=25.12.0 ansible

.PHONY: bench-kubespray
bench-kubespray: build engine bin/proxygate-first ## measure quick beside the first release, a one-role change and the matrix; needs KUBESPRAY=PATH
	@[ -d '$(KUBESPRAY)' ] || { echo 'bench-kubespray: set KUBESPRAY=PATH to a clone of kubernetes-sigs/kubespray' >&2; exit 2; }
	$(LAB_BENCH) -run=Kubespray -rounds=3 -proxygate='$(CURDIR)/bin/proxygate' -rival='$(CURDIR)/bin/proxygate-first' -kubespray='$(abspath $(KUBESPRAY))' $(BENCH_FLAGS)

bin/proxygate-first:
	dir=$$(mktemp -d) && trap 'rm -rf "$$dir"' EXIT && git archive $(FIRST_RELEASE) | tar -x -C "$$dir" && go -C "$$dir" build -o '$(CURDIR)/$@' ./cmd/proxygate

.PHONY: bench-judge
bench-judge: ## measure judging a million flows, and matching large baselines
	go test -run='^$$' -bench=MillionFlows -benchtime=1x ./harness/internal/rules
	go test -run='^$$' -bench=Baseline -benchtime=3x ./harness/internal/rules/baseline

.PHONY: bench-large
bench-large: ## measure the reports of 100,000 flows and a 5 GiB body in the mirror; needs Chromium
	go test -tags=browser -run='^$$' -bench=100000Flows -benchtime=3x ./harness/internal/report
	go test -run='^$$' -bench=HugeBody -benchtime=1x ./harness/internal/internet/mirror

.PHONY: test-steady
test-steady: engine ## run the founding faults 51 times, four at a time, and compare their findings
	$(LAB_BENCH) -run=Steady $(BENCH_FLAGS)
