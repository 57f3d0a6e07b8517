export CGO_ENABLED := 0
export ARGOCD_VERSIONS ?= 2.14.21 3.2.11
export ARGO_WHY_LAB_HOME ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/argo-why-lab

TOOLS := $(ARGO_WHY_LAB_HOME)/tools/bin
LAB_VERSION := $(lastword $(ARGOCD_VERSIONS))

.PHONY: build test unit e2e lab tools lint

build:
	go build -o bin/kubectl-argo_why ./cmd/kubectl-argo_why

test: unit e2e

unit:
	go test ./...

# -count=1: Go's test cache cannot see the plugin's sources, which the harness builds itself.
e2e: tools
	go test -tags e2e -count=1 -timeout 30m $(E2E_FLAGS) ./test/e2e

lab:
	test/lab/install.sh "$(ARGO_WHY_LAB_HOME)" $(LAB_VERSION)
	go run ./test/lab/cmd/lab -argocd $(LAB_VERSION) $(LAB_FLAGS)

tools:
	test/lab/install.sh "$(ARGO_WHY_LAB_HOME)" $(ARGOCD_VERSIONS)

lint:
	test/lab/install.sh "$(ARGO_WHY_LAB_HOME)"
	@files=$$(gofmt -l cmd pkg test) && test -z "$$files" || { echo "run gofmt on: $$files"; exit 1; }
	go vet -tags e2e ./...
	"$(TOOLS)/golangci-lint" run
	"$(TOOLS)/shellcheck" $$(git grep -lE '^#!.*[/ ](ba)?sh$$' -- '*.sh' .ci plugins)
