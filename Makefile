# `make demo` and `make test` set up all that they need; see docs/testing.md.
KUBERNETES ?= 1.34
PREFIX ?= /usr/local
# Between releases this is empty, and Go names the commit.
VERSION ?= $(shell git describe --exact-match --tags --match 'v*' 2>/dev/null)

# One setting for every build, so that they all share Go's cache.
export CGO_ENABLED := 0
# Every program is stripped, so compiling debug data would only cost time.
BUILD_FLAGS := -trimpath -gcflags=all=-dwarf=false
export GOFLAGS := $(filter-out $(BUILD_FLAGS),$(GOFLAGS)) $(BUILD_FLAGS)
export PATH := $(CURDIR)/out/tools/bin:$(PATH):/usr/sbin
LDFLAGS := -s -w -X slipway/internal/node/versions.slipway=$(VERSION)
# The agent has no version, commit or build id in it, so it changes only with its own code. The tag drops gRPC's debug pages.
BUILD_AGENT := go build -buildvcs=false -tags grpcnotrace -ldflags '-s -w -buildid='
AGENT := bin/slipway-linux-$(shell go env GOARCH)

# Clusters need root. The caller's PATH and Go caches go along.
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env=CGO_ENABLED,GOFLAGS,SLIPWAY_ENGINE env "PATH=$(PATH)")
BUNDLE := $(if $(filter 1.34,$(KUBERNETES)),out/bundle,out/bundle-$(KUBERNETES))
E2E := $(AS_ROOT) env SLIPWAY_E2E_BUNDLE=$(CURDIR)/$(BUNDLE) 'FOCUS=$(FOCUS)' out/e2e.test -test.v -test.timeout 180m

.PHONY: build setup bundle demo test unit race e2e e2e-long e2e-bed e2e-faults e2e-vm e2e-tools aws-programs conformance lint docs bench dist install clean

build:
	go build -ldflags '$(LDFLAGS)' -o bin/slipway ./cmd/slipway
	GOOS=linux $(BUILD_AGENT) -o $(AGENT) ./cmd/slipway-agent

setup:
	hack/setup.sh

bundle: setup build
	hack/setup.sh platform
	hack/bundle.sh $(KUBERNETES) $(BUNDLE)

demo: setup build
	hack/bundle.sh $(KUBERNETES) $(BUNDLE) core
	$(AS_ROOT) hack/demo.sh $(BUNDLE)

unit:
	hack/setup.sh charts
	go test ./...

# The detector needs cgo, and is slow, so the property test takes a sample of its faults.
race:
	hack/setup.sh race
	CGO_ENABLED=1 go test -race -short ./internal/cluster ./internal/cluster/plan ./internal/cluster/apply ./internal/cluster/rollout \
		./internal/agent/... ./internal/state ./internal/provider/aws

out/e2e.test: FORCE
	go test -c -ldflags '-s -w' -tags e2e -o $@ ./test/e2e

test: unit bundle out/e2e.test
	$(E2E) -test.run '^TestClusterLife$$'

# These do not fit into CI's time. Run them before a release.
LONG := TestChangesInPlace|TestVirtualAddressSurvivesAHost|TestUpgradeRenewAndRestore|TestInstalledWithoutTheCheckout
LONG := $(LONG)|TestControlPlaneLifeOnEC2|TestPrivateClusterOnEKS|TestReleasedClusterIsTakenOver|TestReleasedClusterOnEC2IsTakenOver
LONG := $(LONG)|TestReadyForWorkloads|TestCoreSettings|TestPodNetworkFromAChart
LONG := $(LONG)|TestRealControllersOnEC2|TestAWSExamplesAreApplied|TestKeysRotateUnderLoad|TestKeysOnEC2|TestATeamRunsIt|TestTheTutorial|TestTheRunbooks
FAULTS := TestFaults|TestGoodChangesUnderLoad|TestChecksOnAnotherPodNetwork

# RUN picks scenarios by name. By default it is all but the long ones, the faults and the one
# that `make test` runs; on another version of Kubernetes, the main ones.
RUN ?= $(if $(filter 1.34,$(KUBERNETES)),,TestClusterLife|TestChangesInPlace|TestVersionTable)
e2e: bundle e2e-tools out/e2e.test
	$(E2E) $(if $(RUN),-test.run '$(RUN)',-test.skip '^(TestClusterLife|TestConformance|TestVM.*|$(LONG)|$(FAULTS))$$')

e2e-long: e2e-bed aws-programs
	$(MAKE) e2e RUN='$(LONG)'

# The AWS test bed's own tests.
e2e-bed: bundle e2e-tools
	go test -c -ldflags '-s -w' -tags e2e -o out/awsbed.test ./test/awsbed
	cd test/awsbed && $(AS_ROOT) ../../out/awsbed.test -test.v

# RUN picks cases too, as in RUN=TestFaults/WrongClusterDNS.
e2e-faults: bundle out/e2e.test
	$(E2E) -test.run '$(if $(filter command line,$(origin RUN)),$(RUN),^($(FAULTS))$$)'

# Under cgroup v2, in an emulated machine. RUN picks, as in RUN=TestVMRunsALocalNode/docker.
e2e-vm: bundle out/e2e.test
	hack/setup.sh vm
	$(E2E) -test.run '$(if $(filter command line,$(origin RUN)),$(RUN),^TestVM)'

# Kubernetes' own tests. FOCUS picks some by name, as in FOCUS=DNS; and RUN a suite, as in RUN=Serial.
conformance: bundle out/e2e.test
	hack/conformance.sh
	$(E2E) -test.run '^TestConformance$$/$(RUN)'

e2e-tools: bundle
	hack/setup.sh e2e
	hack/setup.sh charts
	hack/bundle.sh 1.33 out/bundle-1.33

# Upstream's controllers, for the long scenarios on AWS.
aws-programs:
	for module in aws cloud-controller; do go -C hack/$$module build -ldflags '-s -w' -o $(CURDIR)/out/programs/aws/ tool || exit; done

lint:
	hack/setup.sh lint
	go build ./...
	go vet -tags e2e ./...
	golangci-lint run
	git ls-files '*.sh' .ci/run | xargs shellcheck
	ruff check

docs:
	go test ./internal/config/spec -run TestReferenceIsCurrent -update

# ROWS picks rows of docs/speed.md by name, as in ROWS=create,flag.
RUNS ?= 3
bench: bundle
	go build -ldflags '-s -w' -o out/benchmark ./bench
	$(AS_ROOT) out/benchmark -runs '$(RUNS)' -rows '$(ROWS)' -bundle $(BUNDLE) -binaries out/binaries/$(KUBERNETES)

PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
dist:
	BUILD_AGENT="$(BUILD_AGENT)" hack/dist.sh '$(LDFLAGS)' '$(VERSION)' $(PLATFORMS)

# put FILE,DIR uses sudo only where it must, so that the build stays the user's own.
put = dir="$(DESTDIR)$(PREFIX)/$(2)"; sudo=; mkdir -p "$$dir" 2>/dev/null && test -w "$$dir" || sudo=sudo; \
	$$sudo mkdir -p "$$dir" && $$sudo install -v -m 755 $(1) "$$dir/"
install: build
	@$(call put,bin/slipway,bin)
	@$(call put,$(AGENT),lib/slipway)

clean:
	rm -rf bin out dist

FORCE:
