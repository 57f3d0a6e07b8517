export CGO_ENABLED := 0
export ARGOCD_VERSIONS ?= 3.4.3
export ARGO_WHY_LAB_HOME ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/argo-why-lab

OLDER_VERSIONS := 3.2.11 2.14.21
# The tests that run on the older releases. Of the stories, only those that depend on the version do.
VERSION_DEPENDENT_TESTS := Stories|ByLogin|Differential|Permissions|TheSetControllerOverrulesTheSet|AHostThatTakesOnlyGRPC
# The packages that share memory between goroutines. The race detector makes a test several times as slow.
CONCURRENT_PACKAGES := $(addprefix ./pkg/internal/,collect/... engine/... kube/redact/... source/...)

STORIES ?= all
FUZZTIME ?= 10s

TOOLS := $(ARGO_WHY_LAB_HOME)/tools/bin
EXTRAS := $(ARGO_WHY_LAB_HOME)/extras/bin
LAB_VERSION := $(lastword $(ARGOCD_VERSIONS))

.PHONY: build quick test test-all race record fuzz e2e e2e-older upgrades matrix installs lab tools lint dist docs examples bench

build:
	go build -o bin/kubectl-argo_why ./cmd/kubectl-argo_why

# Unit tests and replayed stories, with no cluster. A few use the lab's helm and CRDs, and skip without them.
# GOGC trades memory for time, in the linker too. lint runs go vet.
quick:
	PATH="$(TOOLS):$$PATH" GOGC=400 go test -vet=off ./...

test: tools quick race e2e

# Everything, on every release. One at a time: labs that share two cores starve each other's controllers.
test-all: test installs lint upgrades
	for version in $(OLDER_VERSIONS); do $(MAKE) e2e ARGOCD_VERSIONS=$$version || exit; done

race: tools
	PATH="$(TOOLS):$$PATH" CGO_ENABLED=1 go test -vet=off -race $(CONCURRENT_PACKAGES)

# Records what quick replays. STORIES lists topics or stories, as in STORIES='explain rules/paths'.
record:
	test/lab/install.sh "$(ARGO_WHY_LAB_HOME)" --rollouts $(LAB_VERSION)
	RECORD='$(STORIES)' go test -tags e2e -count=1 -timeout 40m -run 'TestRecord$$' ./test/e2e

fuzz:
	test/fuzz.sh $(FUZZTIME)

# -count=1: Go's test cache cannot see the plugin's sources, which the harness builds itself.
e2e: tools
	go test -tags e2e -count=1 -timeout 60m $(E2E_FLAGS) ./test/e2e

# What depends on Argo CD's version, on each older release in turn.
e2e-older:
	status=0; for version in $(OLDER_VERSIONS); do \
	  ONLY_VERSION_DEPENDENT=1 $(MAKE) e2e ARGOCD_VERSIONS=$$version \
	    E2E_FLAGS="-run '$(VERSION_DEPENDENT_TESTS)'" || status=1; \
	done; exit $$status

# Really upgrades a lab, and compares that with the prediction. UPGRADES names the seeds.
upgrades:
	test/lab/install.sh "$(ARGO_WHY_LAB_HOME)" 3.4.3 $(OLDER_VERSIONS)
	ARGOCD_VERSIONS=3.4.3 UPGRADES=$${UPGRADES:-1} go test -tags e2e -count=1 -timeout 60m $(E2E_FLAGS) \
	  -run TestUpgrades ./test/e2e

# Every cell of the prediction matrix; e2e runs a sample.
matrix: tools
	MATRIX=all go test -tags e2e -count=1 -timeout 60m -v -run Matrix ./test/e2e

# Builds this machine's release archive, and installs it with Krew and with go install.
installs:
	test/lab/install.sh "$(ARGO_WHY_LAB_HOME)" --extras --krew
	go test -tags e2e -count=1 -timeout 30m ./test/install

# The table of docs/performance.md, in a lab of its own.
bench: build
	test/lab/install.sh "$(ARGO_WHY_LAB_HOME)" $(LAB_VERSION)
	go run ./test/bench -argocd $(LAB_VERSION) $(BENCH_FLAGS)

lab:
	test/lab/install.sh "$(ARGO_WHY_LAB_HOME)" $(LAB_VERSION)
	go run ./test/lab/cmd/lab -argocd $(LAB_VERSION) $(LAB_FLAGS)

tools:
	test/lab/install.sh "$(ARGO_WHY_LAB_HOME)" --extras --rollouts $(ARGOCD_VERSIONS)

lint:
	test/lab/install.sh "$(ARGO_WHY_LAB_HOME)" --extras
	@files=$$(gofmt -l cmd pkg test) && test -z "$$files" || { echo "run gofmt on: $$files"; exit 1; }
	go vet -tags e2e ./...
	"$(TOOLS)/golangci-lint" run
	"$(TOOLS)/shellcheck" $$(git grep -lE '^#!.*[/ ](ba)?sh$$' -- '*.sh' .ci plugins)
	"$(EXTRAS)/actionlint" -shellcheck "$(TOOLS)/shellcheck" .github/workflows/*.yaml examples/ci/github-*.yaml

# Every archive of a release, with checksums and the Krew manifest, in dist/. Nothing is published.
dist:
	test/lab/install.sh "$(ARGO_WHY_LAB_HOME)" --extras
	"$(EXTRAS)/goreleaser" release --snapshot --clean --timeout 90m

# Rewrites the generated pages, and the output shown in the README and the docs.
docs:
	go test ./pkg/internal/cli -run Docs -update

# Records examples/*.json again, in a lab of their own.
examples: tools
	RECORD_EXAMPLES=1 go test -tags e2e -count=1 ./test/e2e -run RecordExamples
	$(MAKE) docs
